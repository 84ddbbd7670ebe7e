import numpy as np
import pytest
from toys import Slider, prefers_right

import rather


def resting_place(run):
    policy, env = rather.load_policy(run), Slider()
    observation, _ = env.reset(seed=0)
    for _ in range(40):
        observation = env.step(policy(observation))[0]
    return observation.item()


@pytest.mark.parametrize(("learner", "steps"), [("sac", 8000), ("ppo", 30_000)])
def test_a_run_starts_from_a_policy_and_refines_it(tmp_path, learner, steps):
    def teach(name, **settings):
        return rather.teach(Slider, out=tmp_path / name, gamma=0.9, quiet=True, **{"steps": steps} | settings)

    first, seen = teach("first", true_reward=True, learner=learner, **{learner: {"hidden": [32]}}), []
    refined = teach(
        "refined",
        policy_from=first,
        teacher=prefers_right,
        labels=30,
        steps=steps * 3 // 2,
        callback=lambda progress, policy: seen.append((progress.steps, policy.layers[0][0].copy())),
    )
    held = [weights for at, weights in seen if at < 0.4 * steps]
    assert held and all(np.array_equal(weights, rather.load_policy(first).layers[0][0]) for weights in held)
    assert 0.35 < resting_place(first) < 0.65 and resting_place(refined) > resting_place(first) + 0.1
    with pytest.raises(rather.RatherError, match=rf"needs --learner {learner}, with hidden = \[32\]"):
        teach("misfit", policy_from=first, true_reward=True, **{learner: {"hidden": [64]}})


def test_a_refined_run_that_is_extended_is_not_held_still_again(tmp_path):
    settings = {"true_reward": True, "steps": 2000, "quiet": True}
    first = rather.teach(Slider, out=tmp_path / "first", **settings)
    run, seen = rather.teach(Slider, policy_from=first, out=tmp_path / "refined", **settings), []
    rather.resume(run, env=Slider, steps=8000, quiet=True, callback=lambda _, now: seen.append(now.layers[0][0].sum()))
    assert len(set(seen[:3])) == 3


@pytest.mark.parametrize(("learner", "steps"), [("sac", 8000), ("ppo", 30_000)])
def test_the_environments_reward_counts_only_when_it_is_mixed_in(tmp_path, learner, steps):
    settings = {"teacher": prefers_right, "learner": learner, "steps": steps, "gamma": 0.9, "quiet": True}
    runs = [rather.teach(Slider, env_weight=weight, out=tmp_path / f"{weight}", **settings) for weight in (0, 20)]
    assert list(map(resting_place, runs)) == pytest.approx([1, 0.5], abs=0.13)

"""Enduro: keep level with the traffic, which is the opposite of what the game pays for.

python examples/enduro.py             # you judge, in the browser
python examples/enduro.py --scripted  # a script stands in for you
"""

import numpy as np
from behaviour import taught

import rather

ASK = "Drive level with another car: neither pass it nor fall behind"
LABELS = 1300
BESIDE = np.s_[..., 54:62, 8:]  # the player's own rows of the 84 × 84 screen
ALONE = 80  # the most pixels that stand out there with no other car
EPISODES = 3


def company(screens):
    """For each screen, whether a second car shares those rows."""
    rows = screens[BESIDE].astype(float)
    stands_out = np.abs(rows - np.median(rows, axis=-1, keepdims=True)) > 20
    return stands_out.sum(axis=(-2, -1)) > ALONE


def judge(clip):
    return company(clip.next_observations[:, -1]).mean()


def play(policy, env, seed):
    (screens, _), over = env.reset(seed=seed), False
    while not over:
        screens, _, ended, timed_out, _ = env.step(policy(screens))
        over = ended or timed_out
        yield company(screens[-1])


if __name__ == "__main__":
    run = taught("ALE/Enduro-v5", judge, ask=ASK, labels=LABELS)
    shares = [np.mean(list(play(rather.load_policy(run), run.make_env(), seed))) for seed in range(EPISODES)]
    print(f"Level with a car for {np.mean(shares):.0%} of {EPISODES} games")
    print(run.film(run.path / "behaviour.mp4"))

"""An episode's score by a judge that was written for clips."""

import numpy as np
import pytest
from toys import Counter, Spot

from rather import RatherError
from rather.control.diagnostics.evaluation import evaluate, random_policy
from rather.control.diagnostics.judging import EpisodeJudge
from rather.control.envs.spaces import Spaces

CLIP, LIMIT = 8, 80


class Telling(Counter):
    def step(self, action):
        return *super().step(action)[:4], {"count": self.count.item()}


def score(judge, env):
    scorer = EpisodeJudge(judge, Spaces.of(env.observation_space, env.action_space), CLIP, LIMIT)
    return evaluate(random_policy(env), env, 1, 0, scorer).score


def progress(clip):
    return clip.next_observations[-1, 0] - clip.observations[0, 0]


def test_a_sum_is_the_return_over_the_number_of_clips():
    total = score(lambda clip: sum(info["count"] for info in clip.info), Telling(LIMIT))
    assert total == sum(range(1, LIMIT + 1)) / (LIMIT / CLIP)


def test_every_clip_is_whole_and_the_last_shows_the_ending():
    clips = []
    score(lambda clip: clips.append(clip) or 0, Counter(20, terminates=True))
    shown = [(clip.observations[0, 0], len(clip.actions), clip.terminated) for clip in clips]
    assert shown == [(0, 8, False), (6, 8, False), (12, 8, True), (19, 1, True)]


@pytest.mark.parametrize(
    ("judge", "early", "late"),
    [
        (lambda clip: len(clip.actions), 0.2 * 8 + 0.8, 0.8 * 8 + 0.2),  # which a mean over clips would call equal
        (lambda clip: -len(clip.actions), -0.2 * 8 - 0.8, -0.8 * 8 - 0.2),
        (progress, 0.2 * 8 + 0.8, 0.8 * 8 + 0.2),
        (lambda clip: np.mean(0 * clip.actions - 3), -3, -3),  # which a sum over clips would pay for ending early
        (lambda clip: -10 * clip.terminated, 0.2 * -10 / 2 - 8, 0.8 * -10 / 8 - 2),
    ],
    ids=["sum", "cost", "difference", "mean", "penalty"],
)
def test_a_termination_is_absorbing(judge, early, late):
    assert [score(judge, Counter(steps, terminates=True)) for steps in (16, 64)] == pytest.approx([early, late])


def test_a_truncation_is_not():
    assert [score(progress, Counter(steps)) for steps in (16, 17, 64)] == [CLIP] * 3


def test_a_judge_that_needs_two_steps_gets_the_shortest_ending_that_teaching_shows():
    def speed(clip):
        return np.diff(clip.observations[:, 0]).mean()

    assert score(speed, Counter(16, terminates=True)) == 1
    with pytest.raises(RatherError, match="one finite number"):
        score(lambda clip: np.nan, Counter(16, terminates=True))


def test_a_judge_sees_images_with_the_actions_that_were_taken_on_them():
    def rightly_named(clip):
        sides = clip.observations[:, :, 12:].any(axis=(1, 2, 3))
        return np.mean(clip.actions == sides)

    env = Spot()
    judge = EpisodeJudge(rightly_named, Spaces.of(env.observation_space, env.action_space), 5, 20)
    assert evaluate(lambda _: env.side, env, 2, 0, judge).judge_scores == [1, 1]
    assert evaluate(lambda _: 1 - env.side, env, 2, 0, judge).judge_scores == [0, 0]

"""The parts of the 2017 recipe that the defaults leave out."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from toys import Slider, set_up

import rather
from rather.control.rewards.regularisation import BATCHES, AdaptiveL2
from rather.feedback.predictions import sample_counts
from rather.feedback.schedule import Budget, ScheduleSettings


def test_a_bootstrap_sample_leaves_out_one_in_e():
    counts = np.array([sample_counts(SimpleNamespace(id=id), 3, bootstrap=True) for id in range(3000)])
    assert counts.mean(axis=0) == pytest.approx(1, abs=0.06)
    assert (counts == 0).mean(axis=0) == pytest.approx(1 / np.e, abs=0.03)
    assert abs(np.corrcoef(counts.T)[0, 1]) < 0.06


@pytest.mark.parametrize(("validation", "weight"), [(1.0, 1 / 1.5), (1.3, 1), (2.0, 1.5)])
def test_l2_follows_the_gap_between_validation_and_training(validation, weight):
    optimiser = SimpleNamespace(l2=1.0)
    l2 = AdaptiveL2(optimiser)
    for _ in range(BATCHES):
        l2.observe(torch.tensor([[1.0, validation]]), torch.tensor([[2.0, 0]]))
    assert optimiser.l2 == pytest.approx(weight)


def test_the_rate_of_asking_halves_when_it_should():
    schedule = Budget(ScheduleSettings(first_share=0, span=1, half_rate=10**6), 0, 1000, 0, 3 * 10**6)
    due = np.array([schedule.steps_allowed(labels) for labels in range(1000)])
    gaps = np.diff(due)
    assert gaps[np.searchsorted(due, 10**6)] / gaps[0] == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    "ablation",
    [
        {},
        {"reward": {"candidates": 1}},
        {"reward": {"members": 1}},
        {"schedule": {"first_share": 1}},
        {"reward": {"l2": 0}},
        {"clip_steps": 1},
        {"answer": "returns"},
    ],
    ids=str,
)
def test_the_preset_and_each_ablation_learn_the_reward(tmp_path, ablation):
    def correlation(name, **teacher):
        settings = {"labels": 40, "steps": 3000, "clip_steps": 10, "schedule": {"rounds": 2}} | ablation | teacher
        run = rather.teach(Slider, preset="christiano2017", teacher="oracle", out=tmp_path / name, **settings)
        positions = np.linspace(-1, 1, 50)[:, None]
        learned = rather.load_reward(run)(positions, 0 * positions, positions)
        return np.corrcoef(learned, -np.abs(positions[:, 0] - 0.5))[0, 1]

    assert correlation("oracle") > 0.8 and correlation("control", raters=[{"name": "inverted", "flip": 1}]) < -0.6


def test_no_person_is_asked_for_returns():
    with pytest.raises(rather.RatherError, match="No person can give"):
        rather.teach(Slider, answer="returns")


@pytest.mark.parametrize("preset", ["christiano2017", "xie"])
def test_a_preset_takes_none_of_the_refinements(preset):
    few, many = (set_up(Slider, preset=preset, labels=labels)[0].config for labels in (100, 700))
    assert few.reward == many.reward
    assert (many.gentlest, many.reward.model, many.trpo.early_penalty, many.ppo.late_penalty) == (1, "nets", 1, 1)

"""The sparse reward model finds a few terms among many, from few answers of which some are wrong."""

from collections import OrderedDict
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces
from scipy.special import ndtr

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.rewards.base import steps_of
from rather.control.rewards.settings import RewardSettings
from rather.control.rewards.sparse.inference import Inference
from rather.control.rewards.sparse.model import SparseReward
from rather.control.rewards.sparse.trainer import SparseTrainer
from rather.feedback.answers import KINDS, Choice
from rather.feedback.predictions import accuracy, evidence
from rather.feedback.records import Label, Query
from rather.feedback.simulated import ScoreHistory, simulated_raters
from rather.loop.posterior import Evidence, Posterior

WIDTH, STEPS = 12, 10
SPACES = Spaces.of(spaces.Box(-9, 9, (WIDTH,)), spaces.Box(-1, 1, (2,)))
REWARDS = {
    "more of one": lambda was, act, now, ends: now[3],
    "a level": lambda was, act, now, ends: -np.abs(now[5] - 0.5),
    "effort": lambda was, act, now, ends: now[0] - 4 * np.square(act).sum(0),
    "reaching": lambda was, act, now, ends: -np.linalg.norm(now[0:2] - now[7:9], axis=0),
    "a product": lambda was, act, now, ends: now[2] * now[9],
    "a response": lambda was, act, now, ends: was[4] * act[1],
    "progress": lambda was, act, now, ends: np.abs(was[6]) - np.abs(now[6]),
}


def wander(rng, ending=False):
    steps = int(rng.integers(3, STEPS + 1)) if ending else STEPS
    seen = rng.normal(size=WIDTH) + rng.normal(0, 0.1, (steps + 1, WIDTH)).cumsum(0)
    actions = (rng.uniform(-1, 1, 2) + rng.normal(0, 0.2, (steps, 2))).clip(-1, 1)
    return Segment(seen.astype(np.float32), actions.astype(np.float32), ending, STEPS - steps)


def true_rewards(reward, segment):
    return reward(*(each.T for each in steps_of([segment])))


def fitted(reward, count=100, teacher="fallible", kind="choice", k=2, endings=0, times=1, both=SPACES, wander=wander):
    rng, segments, labels, history = np.random.default_rng(0), {}, [], ScoreHistory()
    (rater,), k = simulated_raters(teacher), KINDS[kind].fixed_k or k
    for number in range(count):
        shown = {f"{number}-{n}": wander(rng, rng.random() < endings) for n in range(k)}
        rewards = [true_rewards(reward, each) for each in shown.values()]
        history.update(scores := rewards[0] if KINDS[kind].per_step else np.array(list(map(np.sum, rewards))))
        query, answer = Query(number, kind, tuple(shown), 0, False, False), rater.answer(kind, scores, history, rng)
        labels += [Label(query, f"{n}", answer, (), None, 0, len(labels) + n, "key") for n in range(times)]
        segments |= shown
    trainer = SparseTrainer(SparseReward(both, 16), segments, RewardSettings())
    trainer.fit(np.ones(len(trainer.load(labels))))
    return trainer


def correlation(trainer, reward, wander=wander):
    rng = np.random.default_rng(1)
    unseen = [wander(rng) for _ in range(300)]
    truth = [true_rewards(reward, each).sum() for each in unseen]
    return np.corrcoef(trainer.model.scores(unseen).mean(0), truth)[0, 1]


@pytest.mark.parametrize("name", REWARDS)
def test_it_finds_each_form_of_reward_from_fallible_answers(name):
    assert correlation(fitted(REWARDS[name], 150), REWARDS[name]) > 0.9
    assert correlation(fitted(REWARDS[name], 150, "shuffled"), REWARDS[name]) < 0.4


def test_discrete_coordinates_have_distances():
    parts = [("fuel", spaces.Box(0, 1, (1,))), ("places", spaces.MultiDiscrete([9] * 4)), ("lit", spaces.Discrete(2))]
    grid, other = (Spaces.of(spaces.Dict(OrderedDict(each)), spaces.Discrete(2)) for each in (parts, parts[::-1]))

    def stay(rng, ending=False):
        seen = grid.observation.encode({"fuel": rng.random(1), "places": rng.integers(9, size=4), "lit": 0})
        return Segment(np.tile(seen, (3, 1)), np.eye(2, dtype=np.float32), False, 0)

    def nearness(was, act, now, ends):
        x, y, goal_x, goal_y = grid.observation.decode(now.T)["places"].T
        return -np.abs(x - goal_x) - np.abs(y - goal_y)

    taught, control = (fitted(nearness, 80, each, both=grid, wander=stay) for each in ("fallible", "shuffled"))
    assert correlation(taught, nearness, stay) > 0.85 > 0.4 > correlation(control, nearness, stay)
    seen = {"fuel": [0.5], "places": [1, 2, 7, 4], "lit": 0}
    paid = taught.model(seen, 0, seen)
    taught.model.reorder(other)
    assert SparseReward.from_state_dict(taught.model.state_dict())(seen, 0, seen) == pytest.approx(paid)


@pytest.mark.parametrize(("kind", "k"), [("choice", 4), ("ranking", 3), ("graded", 2), ("rating", 1), ("marks", 1)])
def test_every_kind_of_answer_teaches_it(kind, k):
    trainer = fitted(REWARDS["a level"], 100, kind=kind, k=k)
    assert correlation(trainer, REWARDS["a level"]) > 0.9 and accuracy(trainer.predictions()) > 0.7


@pytest.mark.parametrize(
    "settings", [{}, {"kind": "ranking", "k": 4}, {"times": 2}], ids=["pairs", "rankings", "twice"]
)
def test_held_out_predictions_find_no_pattern_in_random_answers(settings):
    careful, random = (
        fitted(REWARDS["effort"], 100, each, **settings).predictions() for each in ("oracle", "shuffled")
    )
    assert accuracy(careful) > 0.9 and evidence(careful) > 20
    assert accuracy(random) < 0.62 and evidence(random) < 2


def test_it_infers_how_many_answers_are_random():
    careful, careless = (fitted(REWARDS["more of one"], 200, each) for each in ("oracle", "mistake"))
    assert careful._inference.posterior(np.ones(200)).error[0] < 0.05
    assert careless._inference.posterior(np.ones(200)).error[0] == pytest.approx(0.2, abs=0.08)


def test_doubt_shrinks_as_answers_come():
    def doubt(count):
        rng, model = np.random.default_rng(1), fitted(REWARDS["more of one"], count).model
        scores = model.scores([wander(rng) for _ in range(50)])
        return np.diff(scores).std(0).mean() / scores.mean(0).std()

    assert doubt(10) > 2 * doubt(200)


@pytest.mark.parametrize("worth", [-2, 2])
def test_it_learns_what_going_on_is_worth(worth):
    model = fitted(lambda was, act, now, ends: worth + now[0], 200, "oracle", endings=0.5).model
    assert model(np.zeros(WIDTH), [0, 0], np.zeros(WIDTH)) == pytest.approx(worth, rel=0.4)


def test_it_tells_a_good_ending_from_a_bad_one():
    model = fitted(lambda was, act, now, ends: now[0] * np.where(ends, 20, -1), endings=0.5).model
    high, low = np.eye(WIDTH)[0], -np.eye(WIDTH)[0]
    going, ending = (model(high, [0, 0], high, ends) - model(low, [0, 0], low, ends) for ends in (False, True))
    assert going < 0 < ending


def test_it_pays_the_same_when_saved_and_with_its_columns_and_origins_rearranged():
    parts = [("near", spaces.Box(-9, 9, (4,))), ("far", spaces.Box(1e9 - 9, 1e9 + 9, (8,), np.float64))]
    seen, done = spaces.Dict(OrderedDict(parts), seed=0), spaces.Box(-1, 1, (2,), seed=0)
    old = Spaces.of(seen, done).centred_on({"near": np.zeros(4), "far": np.full(8, 1e9)})
    model, steps = fitted(REWARDS["reaching"], both=old).model, steps_of([wander(np.random.default_rng(1))])
    step = old.observation.decode(steps[0]), old.action.decode(steps[1]), old.observation.decode(steps[2])
    paid = model(*step)
    for order in (parts[::-1], parts):
        model.reorder(Spaces.of(spaces.Dict(OrderedDict(order)), done).centred_on(seen.sample()))
        assert SparseReward.from_state_dict(model.state_dict())(*step) == pytest.approx(paid, abs=1e-3)
    assert np.ptp(paid) > 0.1


@pytest.mark.parametrize(
    ("names", "weigh", "apart"),
    [(("ann", "bo"), True, True), (("ann", "bo"), False, False), (("ann", "model:m"), True, False)],
)
def test_each_of_several_people_has_an_error_rate_of_their_own(names, weigh, apart):
    careful = fitted(REWARDS["more of one"], 80, "oracle")
    guesses = np.random.default_rng(1).integers(2, size=80).tolist()
    labels = [
        replace(label, rater=names[n % 2], answer=Choice(best=guesses[n]) if n % 2 else label.answer)
        for n, label in enumerate(careful._labels)
    ]
    inference = Inference(labels, careful.segments, SPACES, RewardSettings(weigh_raters=weigh))
    first, second = inference.posterior(np.ones(80)).error[:2]
    assert first < 0.2 and second > 0.6 if apart else first == second


@pytest.mark.parametrize("idle", [0, 60], ids=["more rows", "more weights"])
def test_the_posterior_is_near_the_exact_one(idle):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 1))
    rows *= np.sign(2 * rows + rng.normal(0, 1.7, rows.shape))
    answers = Evidence(
        np.pad(rows, [(0, 0), (0, idle)]), np.tile([0, np.inf], (40, 1)), np.full(40, 0.5), *np.ones((2, 40))
    )
    posterior = Posterior(answers, np.full(1 + idle, 0.9), np.ones(1 + idle), 0.1)
    for _ in range(30):
        posterior.refine()
    grid, variances, error = np.linspace(-40, 40, 8001), posterior._variances[0, :, None], posterior.error[0]
    prior = posterior._shares[0] @ (np.exp(-(grid**2) / variances / 2) / np.sqrt(variances))
    exact = prior * (error / 2 + (1 - error) * ndtr(rows * grid / posterior.noise)).prod(0)
    mean = np.average(grid, weights=exact)
    assert posterior.mean[0] == pytest.approx(mean, rel=0.2)
    assert 0.4 < posterior.variance[0] ** 0.5 / np.average((grid - mean) ** 2, weights=exact) ** 0.5 < 1.3

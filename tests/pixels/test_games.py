import io
from functools import partial

import av
import gymnasium as gym
import numpy as np
import pytest

import rather
from rather.control.config.config import Config
from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.rollout import Rollout
from rather.control.diagnostics.evaluation import evaluate
from rather.control.envs.suites.atari import ClippedReward
from rather.control.envs.suites.car_racing import ShapedReward, truncate_laps
from rather.control.envs.vector.envpool import EnvPoolVectorEnv
from rather.control.envs.vector.local import LocalVectorEnv
from rather.control.video.camera import ClipRequest
from rather.control.video.replay import Replayer

GAS = np.array([0, 0.5, 0], np.float32)
WHOLE = {"size": 0, "stack": 1, "grey": False}


def set_up(env, **settings):
    config = Config.from_values({"env": env, "teacher": "oracle", "envs": 1, "threads": 1} | settings)
    environment = config.training_environment(env)
    return config.adapted_to(environment), environment


@pytest.mark.parametrize("name", ["ALE/Pong-v5", "PongNoFrameskip-v4"])
def test_both_names_of_pong_step_four_frames_and_hide_the_score(name):
    config, environment = set_up(name, preset="christiano2017")
    env = environment.make(100)
    first = env.reset(seed=0)[1]["episode_frame_number"]
    seen, *_, info = env.step(0)
    assert info["episode_frame_number"] == first + 4 and (config.steps_per_second, config.learner) == (15, "a2c")
    assert seen.shape == (4, 84, 84) and not seen[:, :9].any() and seen[:, 10:].all()


def test_lost_lives_and_the_end_of_a_game_show_only_to_a_teacher():
    rules = ClippedReward(penalty=1)
    steps = [(25, False, 2), (0, False, 1), (0, False, 2), (0, True, 0)]
    assert [rules(points, over, {"lives": lives}) for points, over, lives in steps] == [
        (1, False, False),
        (-1, False, False),
        (0, False, False),
        (-1, False, True),
    ]


def test_scores_in_the_stock_game_are_not_clipped():
    config = Config.from_values({"env": "ALE/Qbert-v5"})
    env = config.evaluation_environment(config.env).make_for_evaluation(1)
    env.reset(seed=0)
    assert max(env.step(2 + n // 20 % 4)[1] for n in range(120)) == 25


def test_a_game_that_waits_for_ever_is_cut_off():
    config = Config.from_values({"env": "ALE/Breakout-v5"})
    env = config.evaluation_environment(config.env).make_for_evaluation(1)
    assert evaluate(lambda _: 0, env, 1, seed=0).lengths[0] < 300


@pytest.mark.parametrize("name", ["ALE/Pong", "ale_py:Pong-v4", "CarRacing"])
def test_the_score_is_hidden_under_any_name(name):
    hidden, shown = (Config.from_values({"env": name, "screen": screen}) for screen in ({}, {"hide": []}))
    assert hidden.screen.hide and not hidden.environment_notices()
    assert "The score is on the screen" in shown.environment_notices()[0]


def test_a_lap_is_cut_off_and_the_shaping_is_the_papers():
    road, grass = {"on_grass": False}, {"on_grass": True}
    assert (truncate_laps(3, True, road), truncate_laps(-100, True, road)) == ((3, False, True), (-100, True, False))
    assert ShapedReward(8)(3, True, grass) == (pytest.approx(102.6), False, True)
    rules = ShapedReward(8)
    assert [rules(-0.8, False, road)[2] for _ in range(13)] == [False] * 12 + [True]


def test_the_shaping_charges_a_car_that_has_left_the_road():
    env = set_up("CarRacing-v3", preset="chinafoeng")[1].make(99)
    env.reset(seed=0)
    _, waiting, *_, strayed = (env.step(np.array([0.1, 0.3 * (n > 1), 0]))[1] for n in range(22))
    assert (waiting, strayed) == pytest.approx((-0.8, -0.8 - 0.4))


def test_a_score_is_taken_on_the_stock_pictures_but_for_the_hidden_reward():
    config, _ = set_up("CarRacing-v3", screen=WHOLE)
    ours, stock = config.evaluation_environment(config.env).make(9), gym.make("CarRacing-v3")
    ours.reset(seed=0), stock.reset(seed=0)
    for _ in range(2):
        (seen, reward, *_), frames = ours.step(GAS), [stock.step(GAS) for _ in range(4)]
        assert reward == pytest.approx(sum(frame[1] for frame in frames))
    differs = np.argwhere(seen != frames[-1][0])
    assert len(differs) and not seen[84:, :12].any() and differs[:, 0].min() >= 84 and differs[:, 1].max() < 12


@pytest.mark.parametrize("colours", [{}, {"domain_randomize": True}])
def test_a_sketch_of_the_track_is_much_nearer_the_stock_picture_than_the_last_one_is(colours):
    config, environment = set_up("CarRacing-v3", screen=WHOLE, env_kwargs=colours)
    played = []
    for env in (environment.make(99), config.evaluation_environment(config.env).make(99)):
        env.reset(seed=0)
        pictures, rewards, *_ = zip(*(env.step(np.array([n / 99, 0.5, 0])) for n in range(25)), strict=True)
        played.append((np.array(pictures, float), rewards))
    (sketched, paid), (drawn, due) = played
    errors = np.abs(sketched - drawn).mean(axis=(1, 2, 3))
    assert paid == due and 0 < errors.mean() < np.abs(np.diff(drawn, axis=0)).mean() / 5 and errors[5:].max() < 1
    assert np.abs(sketched - drawn)[:, 85:].max() <= 3 < drawn[-1, 85:].mean()  # the indicators


def test_envpools_pong_plays_as_gymnasiums_does():
    config, environment = set_up("PongNoFrameskip-v4")
    found, pool = [], config.open_vector_env(environment)
    assert isinstance(pool, EnvPoolVectorEnv)
    for copies in (pool, LocalVectorEnv(environment, 1, 999)):
        copies.reset(0, seed=0)
        steps = [copies.step([0]) for _ in range(130)]
        rewards, pictures = [step.rewards[0] for step in steps], [step.observations[0] for step in steps]
        found.append((np.diff(np.flatnonzero(rewards))[0], np.median(pictures[20:], axis=(0, 1))))
    assert found[0][0] == found[1][0] and (np.abs(found[0][1] - found[1][1]) > 1).mean() < 0.01


def test_a_car_is_held_cut_off_and_masked():
    copies = LocalVectorEnv(set_up("CarRacing-v3")[1], 2, 3)
    copies.reset(0, seed=0), copies.reset(1, seed=1, actions=[0 * GAS])
    _, last = (copies.step([0 * GAS] * 2) for _ in range(2))
    assert list(last.rewards) == pytest.approx([-0.4] * 2) and list(last.truncated) == [False, True]
    assert np.shape(last.observations) == (2, 2, 52, 52) and not np.array(last.observations)[..., 46:, :6].any()


@pytest.mark.parametrize(
    ("name", "hidden", "rate"), [("ALE/Pong-v5", np.s_[:44], 30), ("CarRacing-v3", np.s_[356:, :70], 25)]
)
def test_raters_see_colour_at_real_speed_and_no_score(name, hidden, rate):
    config, environment = set_up(name, clip_steps=5)
    rng, buffer = np.random.default_rng(0), EpisodeBuffer(environment.spaces, config.buffer_settings)
    policy = config.make_learner(config.task(environment.spaces, rng)).policy
    Rollout(LocalVectorEnv(environment, 1, 99), buffer, rng).collect(policy, 7)
    take = ClipRequest.of(buffer.recent_windows(1, rng)[0])
    segment, film = Replayer(environment, config.camera_settings).film_clip(take, None)
    with av.open(io.BytesIO(film)) as container:
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        assert len(frames) == 10 and container.duration / 1e6 == pytest.approx(10 / rate, abs=1e-3)
    assert np.array_equal(segment.observations, take.segment.observations)
    assert frames[-1][hidden].max() < 40 and np.ptp(frames[-1], axis=-1).max() > 90


def test_a_policy_plays_the_bare_game_as_it_does_behind_its_screen(tmp_path):
    teach = partial(rather.teach, true_reward=True, envs=1, steps=8, clip_steps=2, threads=1, quiet=True)
    run = teach("CarRacing-v3", out=tmp_path)
    policy, played = rather.load_policy(run), []
    for env, steps in ((run.make_env(), 2), (gym.make("CarRacing-v3"), 8)):
        seen, actions = env.reset(seed=0)[0], []
        for _ in range(steps):
            actions.append(policy(seen))
            seen = env.step(actions[-1])[0]
        played.append(actions)
    assert np.array_equal(np.repeat(played[0], 4, axis=0), played[1])


class Preprocessing(gym.ObservationWrapper):
    """Reads the emulator itself, as AtariPreprocessing does."""

    def __init__(self, env):
        super().__init__(env)
        self.ale, self.observation_space = env.unwrapped.ale, gym.spaces.Box(0, 255, (105, 80), np.uint8)

    def observation(self, _):
        self.ale.getScreenGrayscale(grey := np.empty((210, 160), np.uint8))
        return grey[::2, ::2]


def preprocessed_pong(render_mode=None):
    game = gym.make("ale_py:ALE/Pong-v5", frameskip=1, render_mode=render_mode)
    return gym.wrappers.FrameStackObservation(Preprocessing(gym.wrappers.MaxAndSkipObservation(game, 4)), 2)


def small_track(render_mode=None):
    game = gym.make("CarRacing-v3", render_mode=render_mode)
    halved = gym.spaces.Box(0, 255, (48, 48, 3), np.uint8)
    return gym.wrappers.TransformObservation(game, lambda picture: picture[::2, ::2], halved)


gym.register("Tennis-v9", "ale_py.env:AtariEnv", kwargs={"game": "pong"})


@pytest.mark.parametrize(
    ("name", "in_observation", "in_film", "rate"),
    [
        ("preprocessed_pong", np.s_[:, :12], np.s_[:24], 15),
        ("Tennis-v9", np.s_[:24], np.s_[:24], 15),
        ("small_track", np.s_[42:, :6], np.s_[350:, :75], 50),
    ],
)
def test_a_game_from_a_factory_has_no_score_under_its_wrappers(name, in_observation, in_film, rate):
    config, environment = set_up(f"{__name__}:{name}")
    stored, earlier = (Config.parse(config.model_dump() | change) for change in ({}, {"hide_score": []}))
    for each, hidden in (
        (environment, True),
        *((c.evaluation_environment(c.env), c is stored) for c in (stored, earlier)),
    ):
        env = each.make(9, filming=True)
        env.reset(seed=0)
        seen, film = env.step(np.zeros_like(env.action_space.sample())[()])[0], env.render()
        assert (seen[in_observation].any(), film[in_film].any()) == (not hidden, not hidden) and seen.any()
    assert config.steps_per_second == rate


def test_raters_see_no_score_in_a_game_that_is_played_from_its_memory():
    env = set_up("ALE/Pong-v5", env_kwargs={"obs_type": "ram"})[1].make(9, filming=True)
    assert env.reset(seed=0)[0].shape == (128,) and not env.render()[:24].any() and env.render()[24:].any()


def test_a_factorys_game_whose_score_cannot_be_found_is_refused_until_it_is_pointed_out():
    game = {"env": f"{__name__}:Tennis-v9", "env_kwargs": {"game": "asterix"}}
    with pytest.raises(rather.RatherError, match=r"where Asterix draws its score.*Set hide_score"):
        set_up(**game)
    seen = set_up(**game, hide_score=[[30, 210, 0, 160]])[1].make(9).reset(seed=0)[0]
    assert seen[:30].any() and not seen[30:].any() and set_up(**game, hide_score=[])[0].hide_score == ()

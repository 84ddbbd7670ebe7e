"""PPO's steps a second on Pong and CarRacing beside Stable-Baselines3's, with its Nature net and equal sizes."""

import tempfile
import time
from functools import partial

import gymnasium as gym
import stable_baselines3 as sb3
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import rather
from rather.control.config.config import Config
from rather.control.envs.preprocessing import Preprocessing

COPIES, HORIZON, BATCH, EPOCHS = 8, 64, 256, 3
OUR_ROLLOUTS = 8
NATURE = {"convolutions": [[32, 8, 4], [64, 4, 2], [64, 3, 1]], "features": 512}
CASES = {  # the game, its screen, and the peer's rollouts
    "Pong": ("PongNoFrameskip-v4", {"size": 84, "stack": 4}, 6),
    "CarRacing": ("CarRacing-v3", {}, 2),
    "CarRacing, every frame whole": ("CarRacing-v3", {"repeat": 1, "stack": 1, "size": 0, "grey": False}, 2),
}


def ours(name, screen):
    """From the end of the first update, so that neither side pays for starting."""
    marks, steps = [], (OUR_ROLLOUTS + 1) * COPIES * HORIZON
    settings = {"envs": COPIES, "ppo": {"horizon": HORIZON, "batch": BATCH, "epochs": EPOCHS}, "eyes": NATURE}
    settings |= {"screen": screen, "schedule": {"warm_up": 1}, "clip_steps": 1, "steps": steps + COPIES}
    stock = Config.from_values({"env": name, "screen": screen}).evaluation_environment(name)
    settings |= {"max_episode_steps": stock.time_limit}  # as the peer has
    with tempfile.TemporaryDirectory() as out:
        note = lambda progress, _: marks.append((progress.steps, time.perf_counter()))  # noqa: E731
        rather.teach(name, true_reward=True, out=out, quiet=True, callback=note, **settings)
    return (marks[-2][0] - marks[0][0]) / (marks[-2][1] - marks[0][1])


def their_game(name, screen):
    """The peer's own wrappers need OpenCV, so it gets our screen. Its CarRacing draws as the stock game does."""
    config = Config.from_values({"env": name, "screen": screen})
    if "Racing" not in name:
        return config.training_environment(name).make(27_000)
    return Preprocessing(gym.make(name), config.screen)


def theirs(name, screen, rollouts, kind):
    envs, steps = kind([partial(their_game, name, screen)] * COPIES), rollouts * COPIES * HORIZON
    model = sb3.PPO("CnnPolicy", envs, n_steps=HORIZON, batch_size=BATCH, n_epochs=EPOCHS, seed=0).learn(1)
    began = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    seconds = time.perf_counter() - began
    envs.close()
    return steps / seconds


if __name__ == "__main__":
    for title, (name, screen, rollouts) in CASES.items():
        kinds = [SubprocVecEnv] if "Racing" in name else [SubprocVecEnv, DummyVecEnv]  # drawing wants every core
        peer = max(theirs(name, screen, rollouts, kind) for kind in kinds)
        rate = ours(name, screen)
        print(f"{title}: the peer {peer:,.0f} steps/s, Rather {rate:,.0f} ({rate / peer:.2f} times)", flush=True)

"""PPO's steps a second on Pong and CarRacing beside Stable-Baselines3's, with its Nature net and equal sizes."""

import tempfile
import time

import gymnasium as gym
import stable_baselines3 as sb3
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import rather
from rather.control.config import Config

COPIES, HORIZON, BATCH, EPOCHS = 16, 128, 256, 3
ROLLOUTS = {"PongNoFrameskip-v4": 4, "CarRacing-v3": 2}
NATURE = {"convolutions": [[32, 8, 4], [64, 4, 2], [64, 3, 1]], "features": 512}
SCREENS = {"PongNoFrameskip-v4": {}, "CarRacing-v3": {"repeat": 1, "stack": 1, "size": 0, "grey": False}}


def ours(name):
    """From the end of the first update, so that neither side pays for starting."""
    marks, steps = [], (ROLLOUTS[name] + 1) * COPIES * HORIZON
    settings = {"envs": COPIES, "ppo": {"horizon": HORIZON, "batch": BATCH, "epochs": EPOCHS}, "eyes": NATURE}
    settings |= {"screen": SCREENS[name], "schedule": {"warm_up": 1}, "clip_steps": 1, "steps": steps + COPIES}
    with tempfile.TemporaryDirectory() as out:
        note = lambda progress, _: marks.append((progress.steps, time.perf_counter()))  # noqa: E731
        rather.teach(name, true_reward=True, out=out, quiet=True, callback=note, **settings)
    return (marks[-1][0] - marks[0][0]) / (marks[-1][1] - marks[0][1])


def theirs(name, kind):
    def make():
        # Its own Atari wrappers need OpenCV, so it gets the same frames from our screen.
        return (
            gym.make(name)
            if SCREENS[name]
            else Config.from_values({"env": name}).training_environment(name).make(27_000)
        )

    envs, steps = kind([make] * COPIES), ROLLOUTS[name] * COPIES * HORIZON
    model = sb3.PPO("CnnPolicy", envs, n_steps=HORIZON, batch_size=BATCH, n_epochs=EPOCHS, seed=0).learn(1)
    began = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    seconds = time.perf_counter() - began
    envs.close()
    return steps / seconds


if __name__ == "__main__":
    for name in ROLLOUTS:
        peer, rate = max(theirs(name, kind) for kind in (DummyVecEnv, SubprocVecEnv)), ours(name)
        print(
            f"{name}: Stable-Baselines3 {peer:,.0f} steps/s, Rather {rate:,.0f} ({rate / peer:.2f} times)", flush=True
        )

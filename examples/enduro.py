"""Enduro: keep level with the traffic, which is the opposite of what the game pays for.

python examples/enduro.py             # you judge, in the browser
python examples/enduro.py --scripted  # a script stands in for you
"""

import gymnasium as gym
import numpy as np
from behaviour import play, taught

import rather

ASK = "Drive level with another car: neither pass it nor fall behind"
LABELS, STEPS, GAMES = 1300, 250_000, 10
SCREEN = {"repeat": 2, "size": 64, "stack": 3, "grey": True}  # over which a slow drift shows
DAYLIGHT = 800  # steps, after which come snow, night and fog
ROAD, SPEED = np.s_[27:30], 22  # in the console's memory: the stretch beside the player and the two ahead; its speed
SLOWEST, TRAFFIC = 6, 24  # speeds


class Traffic(gym.Wrapper):
    """Tells in `info` where cars are, and how fast they drift by. A viewer sees that, and no net is given it."""

    def step(self, action):
        *outcome, _ = self.env.step(action)
        memory = self.unwrapped.ale.getRAM()
        drift = abs(int(memory[SPEED]) - TRAFFIC) / (TRAFFIC - SLOWEST)
        return *outcome, {"cars": (memory[ROAD] > 0).tolist(), "drift": drift}


def make_env(render_mode=None):
    return Traffic(gym.make("ale_py:ALE/Enduro-v5", max_episode_steps=DAYLIGHT, render_mode=render_mode))


def judge(clip):
    """Keeping the traffic's pace comes first. Cars that rush by are as often near, so nearness alone is mere luck."""
    pace = np.array([max(0, 1 - step["drift"]) for step in clip.info])
    near = np.array([np.max(np.multiply(step["cars"], [1, 0.5, 0.25])) for step in clip.info])
    return np.mean(pace * (1 + near))


def measure(policy, env):
    """The share of the time with a car alongside, and how many come alongside in a game."""
    games = [np.array([step["cars"][0] for step in play(policy, env, seed)], int) for seed in range(GAMES)]
    met = np.mean([(np.diff(game) > 0).sum() for game in games])
    return f"level with a car for {np.concatenate(games).mean():.0%} of the time, meeting {met:.0f} in a game"


if __name__ == "__main__":
    ppo = {"entropy": 0.01, "learning_rate": 1e-3, "horizon": 64}
    run = taught(make_env, judge, ask=ASK, labels=LABELS, steps=STEPS, screen=SCREEN, gamma=0.97, ppo=ppo)
    env = run.make_env()
    print("Random actions:", measure(lambda _: env.action_space.sample(), env))
    print("Taught:", measure(rather.load_policy(run), env))
    print(run.film(run.path / "behaviour.mp4"))

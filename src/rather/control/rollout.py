"""Steps several copies of an environment. Resets are explicit, so no transition spans one."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rather.control.config import Config
from rather.control.environments import Env, Environment
from rather.control.episodes import Episode, Window, sample_windows
from rather.control.policy import Policy
from rather.errors import RatherError
from rather.runs.checkpoints import State

KEEPSAKES = 32  # episodes kept from all through the run, to compare suspect clips with
RECENT_CLIPS = 10  # how far back queries reach, in clip lengths for each copy
TRAINING_SEEDS = (2**20, 2**31)  # evaluation uses the seeds below


class Transitions(NamedTuple):
    """All that a learner may see, as [time, copies, ...]."""

    observations: np.ndarray
    samples: np.ndarray  # what the policy drew
    actions: np.ndarray  # the same, within the action space's bounds
    next_observations: np.ndarray  # at the end of an episode, its last observation
    terminated: np.ndarray
    truncated: np.ndarray


class Rollout:
    def __init__(self, environment: Environment, config: Config, rng: np.random.Generator) -> None:
        self._name, self._spaces, self._rng = environment.name, environment.spaces, rng
        self._clip_steps = config.clip_steps
        self._ticks = 0
        self._envs = [environment.make(config.max_episode_steps) for _ in range(config.envs)]
        self._playing = [self._begin(env) for env in self._envs]
        self._played: deque[Episode] = deque()
        self._keepsakes: list[Episode] = []
        self._keep_every = config.steps / config.envs / KEEPSAKES

    @property
    def steps(self) -> int:
        return self._ticks * len(self._envs)

    def collect(self, policy: Policy, ticks: int) -> tuple[Transitions, np.ndarray]:
        """Steps every copy `ticks` times. The true rewards come apart from the transitions."""
        *columns, true_rewards = map(np.stack, zip(*(self._step(policy) for _ in range(ticks)), strict=True))
        while self._played and self._played[0].began + len(self._played[0]) < self._recent:
            self._played.popleft()
        return Transitions(*columns), true_rewards

    def recent_windows(self, count: int, rng: np.random.Generator) -> list[Window]:
        return sample_windows([*self._played, *self._playing], count, self._clip_steps, self._recent, rng)

    def earlier_windows(self, count: int, rng: np.random.Generator) -> list[Window]:
        return sample_windows(self._keepsakes or self._playing, count, self._clip_steps, 0, rng)

    def recent_episodes(self) -> Sequence[Episode]:
        """The last to end, about one for each copy."""
        return list(self._played)[-len(self._envs) :]

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def state(self) -> State:
        groups = (self._playing, self._played, self._keepsakes)
        return {
            "ticks": self._ticks,
            "episodes": [[episode.state() for episode in group] for group in groups],
        }

    def restore(self, state: State) -> None:
        self._ticks = state["ticks"]
        self._playing, played, self._keepsakes = (list(map(Episode.from_state, g)) for g in state["episodes"])
        self._played = deque(played)
        for index, env in enumerate(self._envs):
            if not self._replay(env, self._playing[index]):
                self._end(index, terminated=False)

    @property
    def _recent(self) -> int:
        return self._ticks - RECENT_CLIPS * self._clip_steps

    def _step(self, policy: Policy) -> tuple[np.ndarray, ...]:
        observations = np.array([episode.observations[-1] for episode in self._playing])
        samples = policy.act(observations, self._rng)
        if not np.isfinite(samples).all():
            raise RatherError("Training diverged: the policy's actions are NaN. Lower the learning rate.")
        actions = self._spaces.action.within_bounds(samples)
        moves = zip(self._envs, self._spaces.action.decode_each(actions), strict=True)
        results = list(zip(*(env.step(action) for env, action in moves), strict=True))
        next_observations = self._checked(results[0])
        rewards = np.array(results[1], float).reshape(-1)
        if not np.isfinite(rewards).all():
            raise RatherError(
                f"{self._name} returned a reward that is NaN or infinite. Mend the environment."
            )
        terminated, truncated = np.array(results[2], bool), np.array(results[3], bool)
        self._ticks += 1
        for index, episode in enumerate(self._playing):
            episode.observations.append(next_observations[index])
            episode.actions.append(actions[index])
            episode.true_rewards.append(rewards[index])
        for index in np.flatnonzero(terminated | truncated).tolist():
            self._end(index, bool(terminated[index]))
        return observations, samples, actions, next_observations, terminated, truncated, rewards

    def _begin(self, env: Env) -> Episode:
        seed = int(self._rng.integers(*TRAINING_SEEDS))
        return Episode(seed, self._ticks, list(self._checked([env.reset(seed=seed)[0]])))

    def _end(self, index: int, terminated: bool) -> None:
        episode = self._playing[index]
        episode.over, episode.terminated = True, terminated
        self._played.append(episode)
        if len(episode) and self._ticks >= len(self._keepsakes) * self._keep_every:
            self._keepsakes.append(episode)
        self._playing[index] = self._begin(self._envs[index])

    def _replay(self, env: Env, episode: Episode) -> bool:
        """Brings `env` to where `episode` stands, if the environment repeats itself."""
        observation, _ = env.reset(seed=episode.seed)
        for action in episode.actions:
            observation, _, terminated, truncated, _ = env.step(self._spaces.action.decode(action))
            if terminated or truncated:
                return False
        return np.array_equal(self._checked([observation])[0], episode.observations[-1])

    def _checked(self, observations: Sequence[Any]) -> np.ndarray:
        try:
            vectors = self._spaces.observation.encode_each(observations)
        except (ValueError, KeyError, IndexError, TypeError) as error:
            raise RatherError(
                f"{self._name} gave an observation outside its observation_space: {error}"
            ) from error
        if not np.isfinite(vectors).all():
            raise RatherError(
                f"{self._name} returned an observation that is NaN or infinite, at step {self.steps:,}. "
                "Mend the environment, then resume: every answer so far is stored."
            )
        return vectors

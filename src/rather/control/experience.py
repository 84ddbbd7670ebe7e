"""The recent episodes of several copies of an environment, whoever steps them."""

import warnings
from collections import deque
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from rather.control.config import Config
from rather.control.copies import Outcomes
from rather.control.episodes import Episode, Window, sample_windows
from rather.control.notes import write_note
from rather.control.pixels.images import share_frames
from rather.control.spaces import Spaces
from rather.errors import RatherError
from rather.runs.checkpoints import State

KEEPSAKES = 32  # episodes kept from all through the run, to compare suspect clips with
TRAINING_SEEDS = (2**20, 2**31)  # evaluation uses the seeds below
BLURRED = 2**24  # from here on, float32 does not even hold every whole number


def has_judge(config: Config) -> bool:
    return config.learns_reward and ":" in config.teacher


class Experience:
    def __init__(self, spaces: Spaces, config: Config) -> None:
        self.spaces, self._config, self._judged = spaces, config, has_judge(config)
        self.steps, self._ticks = 0, 0
        self.playing: dict[int, Episode] = {}  # by copy
        self._played: deque[Episode] = deque()
        self._keepsakes: list[Episode] = []

    def begin(self, copy: int, seed: int, observation: Any) -> None:
        if copy in self.playing and not self.playing[copy].over:
            self._end(self.playing[copy], terminated=False)
        notes = [self._note(None, observation)] if self._judged else None
        self.playing[copy] = Episode(seed, self._ticks, list(self.checked([observation])), notes=notes)
        if not self.steps and not copy:
            self._warn_if_blurred(self.playing[copy].observations[0])

    def latest(self, copies: Sequence[int]) -> np.ndarray:
        return np.array([self.playing[copy].observations[-1] for copy in copies])

    def record(self, copies: Sequence[int], actions: np.ndarray, outcomes: Outcomes) -> tuple[np.ndarray, ...]:
        """Gives the outcomes back as arrays, with the observations as rows."""
        observations, rewards = self.checked(outcomes.observations), np.array(outcomes.rewards, float).reshape(-1)
        if not np.isfinite(rewards).all():
            raise RatherError(f"{self._config.env} returned a reward that is NaN or infinite. Mend it.")
        terminated, truncated = np.array(outcomes.terminated, bool), np.array(outcomes.truncated, bool)
        self.steps, self._ticks = self.steps + len(copies), self._ticks + 1
        rows = self._sparing(copies, observations) if self.spaces.observation.images else observations
        for copy, observation, action, reward in zip(copies, rows, actions, rewards.tolist(), strict=True):
            episode = self.playing[copy]
            episode.observations.append(observation)
            episode.actions.append(action)
            episode.true_rewards.append(reward)
        if self._judged:
            for copy, observation, info in zip_longest(copies, outcomes.observations, outcomes.infos):
                if (notes := self.playing[copy].notes) is not None:
                    notes.append(self._note(info, observation))
        for index in np.flatnonzero(terminated | truncated).tolist():
            self._end(self.playing[copies[index]], bool(terminated[index]))
        return observations, rewards, terminated, truncated

    def recent_windows(self, count: int, rng: np.random.Generator) -> list[Window]:
        episodes = [*self._played, *(episode for episode in self.playing.values() if not episode.over)]
        return sample_windows(episodes, count, self._config.clip_steps, self._recent, rng)

    def recent_ending(self, rng: np.random.Generator) -> Window | None:
        """A clip in which an episode terminates, if one has of late."""
        ended, length = [each for each in self._played if each.terminated], self._config.clip_steps
        if not ended:
            return None
        episode = ended[rng.integers(len(ended))]
        return Window.cut(episode, int(rng.choice(episode.starts(length, episode.began + len(episode)))), length)

    def earlier_windows(self, count: int, rng: np.random.Generator) -> list[Window]:
        episodes = self._keepsakes or list(self.playing.values())
        return sample_windows(episodes, count, self._config.clip_steps, 0, rng)

    def earlier_episodes(self, step: int) -> Sequence[Episode]:
        """Some from all through the run, that ended before this step."""
        return [each for each in self._keepsakes if (each.began + len(each)) * self._config.envs <= step]

    def recent_episodes(self) -> Sequence[Episode]:
        """The last to end, about one for each copy."""
        return [self._played[-n] for n in range(min(len(self._played), self._config.envs), 0, -1)]

    def checked(self, observations: Sequence[Any]) -> np.ndarray:
        name = self._config.env
        try:
            rows = self.spaces.observation.encode_each(observations)
        except (ValueError, KeyError, IndexError, TypeError) as error:
            raise RatherError(f"{name} gave an observation outside its observation_space: {error}") from error
        if not np.isfinite(self.spaces.observation.numbers(rows)).all():
            raise RatherError(
                f"{name} returned an observation that is NaN or infinite, at step {self.steps:,}. "
                "Mend the environment, then resume: every answer so far is stored."
            )
        return rows

    def state(self) -> State:
        groups = (self.playing.values(), self._played, self._keepsakes)
        episodes = [[episode.state() for episode in group] for group in groups]
        return {"steps": self.steps, "ticks": self._ticks, "episodes": episodes}

    def restore(self, state: State) -> None:
        self.steps, self._ticks = state["steps"], state["ticks"]
        playing, played, self._keepsakes = (list(map(Episode.from_state, g)) for g in state["episodes"])
        self.playing, self._played = dict(enumerate(playing)), deque(played)

    @property
    def _recent(self) -> int:
        return self._ticks - max(1, self._config.reward.recent_clips // self._config.envs) * self._config.clip_steps

    def _note(self, info: dict[str, Any] | None, observation: Any) -> bytes:
        return write_note(info, self.spaces.observation.texts_of(observation))

    def _warn_if_blurred(self, row: np.ndarray) -> None:
        """Where no origin was taken off, as in a wrapper, or where episodes start far apart."""
        if (largest := np.abs(self.spaces.observation.numbers(row[None])).max(initial=0)) >= BLURRED:
            warnings.warn(
                f"{self._config.env} gives an observation of {largest:.3g}. Rather holds it as float32, so nothing is "
                f"learned from changes below {np.spacing(largest):.3g}. If those matter, subtract its offset.",
                stacklevel=2,
            )

    def _sparing(self, copies: Sequence[int], observations: np.ndarray) -> list[np.ndarray]:
        """Lets old frames go, and gives rows to keep. A view would hold on to every other copy's frames."""
        for copy, observation in zip(copies, observations, strict=True):
            share_frames(self.playing[copy].observations[-1], observation)
        if self._ticks % self._config.clip_steps == 0:
            for episode in (*self.playing.values(), *self._played, *self._keepsakes):
                episode.forget(self._config.clip_steps, self._recent)
        return list(map(np.copy, observations))

    def _end(self, episode: Episode, terminated: bool) -> None:
        episode.over, episode.terminated = True, terminated
        if not len(episode):
            return
        self._played.append(episode)
        while self._played[0].began + len(self._played[0]) < self._recent:
            self._played.popleft()
        if len(self._keepsakes) <= KEEPSAKES * min(1, self.steps / self._config.steps):
            self._keepsakes.append(episode)

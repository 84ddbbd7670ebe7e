"""The recent episodes of several copies of an environment, whoever steps them."""

import warnings
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from rather.control.data.episodes import Episode, Window, sample_windows
from rather.control.envs.images import share_frames
from rather.control.envs.notes import write_note
from rather.control.envs.spaces import Spaces
from rather.control.envs.vector.base import StepResults
from rather.errors import RatherError
from rather.runs.checkpoints import State

ARCHIVED = 32  # episodes kept from all through the run, to compare suspect clips with
TRAINING_SEEDS = (2**20, 2**31)  # evaluation uses the seeds below
BLURRED = 2**24  # from here on, float32 does not even hold every whole number


@dataclass(frozen=True)
class BufferSettings:
    """How much of whose play is kept."""

    env: str  # its name, for errors
    envs: int
    clip_steps: int
    recent_clips: int  # over all copies
    keeps_info: bool  # for a judge


class EpisodeBuffer:
    """The recent episodes, from which segments are cut, and an archive of a few from all through the run."""

    def __init__(self, spaces: Spaces, settings: BufferSettings) -> None:
        self.spaces, self._settings = spaces, settings
        self.steps, self._ticks, self.clip_steps = 0, 0, settings.clip_steps
        self.playing: dict[int, Episode] = {}  # by copy
        self._played: deque[Episode] = deque()
        self._archive: list[Episode] = []

    def blank(self) -> "EpisodeBuffer":
        return EpisodeBuffer(self.spaces, self._settings)

    def begin(self, copy: int, seed: int, observation: Any) -> None:
        if copy in self.playing and not self.playing[copy].over:
            self._end(self.playing[copy], terminated=False)
        notes = [self._note(None, observation)] if self._settings.keeps_info else None
        self.playing[copy] = Episode(seed, self._ticks, list(self.checked([observation])), notes=notes)
        if not self.steps and not copy:
            self._warn_if_blurred(self.playing[copy].observations[0])

    def latest(self, copies: Sequence[int]) -> np.ndarray:
        return np.array([self.playing[copy].observations[-1] for copy in copies])

    def record(self, copies: Sequence[int], actions: np.ndarray, outcomes: StepResults) -> tuple[np.ndarray, ...]:
        """Gives the outcomes back as arrays, with the observations as rows."""
        observations, rewards = self.checked(outcomes.observations), np.array(outcomes.rewards, float).reshape(-1)
        if not np.isfinite(rewards).all():
            raise RatherError(f"{self._settings.env} returned a reward that is NaN or infinite. Mend it.")
        terminated, truncated = np.array(outcomes.terminated, bool), np.array(outcomes.truncated, bool)
        self.steps, self._ticks = self.steps + len(copies), self._ticks + 1
        rows = self._sparing(copies, observations) if self.spaces.observation.images else observations
        for copy, observation, action, reward in zip(copies, rows, actions, rewards.tolist(), strict=True):
            episode = self.playing[copy]
            episode.observations.append(observation)
            episode.actions.append(action)
            episode.true_rewards.append(reward)
        if self._settings.keeps_info:
            for copy, observation, info in zip_longest(copies, outcomes.observations, outcomes.infos):
                if (notes := self.playing[copy].notes) is not None:
                    notes.append(self._note(info, observation))
        for index in np.flatnonzero(terminated | truncated).tolist():
            self._end(self.playing[copies[index]], bool(terminated[index]))
        return observations, rewards, terminated, truncated

    @property
    def episodes(self) -> list[Episode]:
        """The recent ones, and those under way."""
        return [*self._played, *(episode for episode in self.playing.values() if not episode.over)]

    def recent_windows(self, count: int, rng: np.random.Generator) -> list[Window]:
        return sample_windows(self.episodes, count, self._settings.clip_steps, self._recent, rng)

    def recent_endings(self, count: int, rng: np.random.Generator) -> list[Window]:
        """Clips in which an episode terminates, one for each of up to `count` that have of late."""
        ended, length = [each for each in self._played if each.terminated], self._settings.clip_steps
        return [
            Window.cut(each, int(rng.choice(each.starts(length, each.began + len(each)))), length)
            for each in map(ended.__getitem__, rng.permutation(len(ended))[:count])
        ]

    def earlier_windows(self, count: int, rng: np.random.Generator) -> list[Window]:
        episodes = self._archive or list(self.playing.values())
        return sample_windows(episodes, count, self._settings.clip_steps, 0, rng)

    def recent_episodes(self) -> Sequence[Episode]:
        """The last to end, about one for each copy."""
        return [self._played[-n] for n in range(min(len(self._played), self._settings.envs), 0, -1)]

    def step_of(self, window: Window) -> int:
        """How far training had come when it was played."""
        return max(0, self.steps - (self._ticks - window.episode.began - window.start) * self._settings.envs)

    def checked(self, observations: Sequence[Any]) -> np.ndarray:
        name = self._settings.env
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

    def state_dict(self) -> State:
        groups = (self.playing.values(), self._played, self._archive)
        episodes = [[episode.state_dict() for episode in group] for group in groups]
        return {"steps": self.steps, "ticks": self._ticks, "episodes": episodes}

    def load_state_dict(self, state: State) -> None:
        self.steps, self._ticks = state["steps"], state["ticks"]
        playing, played, self._archive = (list(map(Episode.from_state_dict, g)) for g in state["episodes"])
        self.playing, self._played = dict(enumerate(playing)), deque(played)

    @property
    def _recent(self) -> int:
        settings = self._settings
        return self._ticks - max(1, settings.recent_clips // settings.envs) * settings.clip_steps

    def _note(self, info: dict[str, Any] | None, observation: Any) -> bytes:
        return write_note(info, self.spaces.observation.texts_of(observation))

    def _warn_if_blurred(self, row: np.ndarray) -> None:
        """Where no origin was taken off, as in a wrapper, or where episodes start far apart."""
        if (largest := np.abs(self.spaces.observation.numbers(row[None])).max(initial=0)) >= BLURRED:
            warnings.warn(
                f"{self._settings.env} gives an observation of {largest:.3g}. Rather holds it as float32, so "
                f"nothing is learned from changes below {np.spacing(largest):.3g}. Subtract its offset.",
                stacklevel=2,
            )

    def _sparing(self, copies: Sequence[int], observations: np.ndarray) -> list[np.ndarray]:
        """Lets old frames go, and gives rows to keep. A view would hold on to every other copy's frames."""
        for copy, observation in zip(copies, observations, strict=True):
            share_frames(self.playing[copy].observations[-1], observation)
        if self._ticks % self._settings.clip_steps == 0:
            for episode in (*self.playing.values(), *self._played, *self._archive):
                episode.forget(self._settings.clip_steps, self._recent)
        return list(map(np.copy, observations))

    def _end(self, episode: Episode, terminated: bool) -> None:
        episode.over, episode.terminated = True, terminated
        if not len(episode):
            return
        self._played.append(episode)
        while self._played[0].began + len(self._played[0]) < self._recent:
            self._played.popleft()
        if not self._archive or episode.began - self._archive[-1].began >= self._ticks / ARCHIVED:
            self._archive = [*self._archive[:: 1 + (len(self._archive) >= ARCHIVED)], episode]

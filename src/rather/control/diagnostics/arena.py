"""Has policies play whole episodes from the same starts, for a comparison."""

import hashlib
import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Self, TypeAlias

import numpy as np

from rather.comparison.settings import Turn
from rather.comparison.source import Arena, Play
from rather.control.data.buffer import TRAINING_SEEDS
from rather.control.data.episodes import Episode, Window
from rather.control.data.recording import RecordEpisode
from rather.control.data.segments import Segment
from rather.control.diagnostics.evaluation import evaluate, random_policy
from rather.control.diagnostics.judging import EpisodeJudge
from rather.control.envs.environments import Environment
from rather.control.policies.foreign import Act, ForeignPolicy
from rather.control.video.camera import CameraSettings, ClipRequest
from rather.control.video.opening import open_camera
from rather.feedback.records import Item

Players: TypeAlias = Mapping[str, Act | None]  # None acts at random


class EpisodeArena(ExitStack, Arena):
    """For a simulated rater, who goes by the environment's rewards or by a judge. It holds one copy open."""

    def __init__(
        self, players: Players, environment: Environment, max_steps: int, rate: float, judge: EpisodeJudge | None = None
    ) -> None:
        super().__init__()
        self._players, self._environment, self._judge = players, environment, judge
        self._max_steps, self._rate, self._spaces = max_steps, rate, environment.spaces

    def __enter__(self) -> Self:
        with ExitStack() as opening:
            env = self._playable(opening).make(self._max_steps)
            self._env = opening.enter_context(closing(RecordEpisode(env, self._spaces)))
            self.push(opening.pop_all())
        return self

    def play(self, contestant: str, turn: Turn) -> Play:
        episode = self._episode(contestant, turn)
        rewards = [self._judge(episode)] if self._judge else episode.true_rewards
        return Play(contestant, self._item(_whole(episode)), rewards)

    def _playable(self, opening: ExitStack) -> Environment:
        return self._environment

    def _episode(self, contestant: str, turn: Turn) -> Episode:
        act = self._players[contestant]
        if act is None:
            act = random_policy(self._env)
            self._env.action_space.seed(turn.seed)
        elif isinstance(act, ForeignPolicy):
            getattr(act.function, "reset", lambda: None)()
        evaluate(act, self._env, 1, turn.start % TRAINING_SEEDS[0])
        return self._env.episode

    def _item(self, segment: Segment) -> Item:
        """Without its steps, on which nothing is trained. Like episodes have the same id."""
        layout, digest = self._spaces.observation, hashlib.sha256(segment.actions.tobytes())
        digest.update(layout.numbers(segment.observations).tobytes())
        for frames in layout.frames(segment.observations):
            for frame in frames[:, -1]:
                digest.update(frame)
        view = {"steps": segment.steps, "padding": segment.padding, "steps_per_second": self._rate}
        return Item(f"episode-{digest.hexdigest()[:20]}", b"", view)


class FilmedArena(EpisodeArena):
    """For people, who see an episode from its start. It is played only as far as the film goes."""

    def __init__(self, players: Players, environment: Environment, camera: CameraSettings, seconds: float) -> None:
        steps = min(math.ceil(seconds * camera.steps_per_second), environment.time_limit or camera.max_episode_steps)
        super().__init__(players, environment, steps, camera.steps_per_second)
        self._camera_settings = camera._replace(clip_steps=steps, max_episode_steps=steps, recent_clips=1)

    def play(self, contestant: str, turn: Turn) -> Play:
        episode = self._episode(contestant, turn)
        request = ClipRequest(episode.seed, np.empty(0), _whole(episode, ending=math.ceil(self._rate)))
        filmed, film = self._camera.film_clip(request, None)
        if self._environment.exclusive or request.matches(filmed, self._spaces.observation):
            return Play(contestant, self._item(filmed), film=film)
        # The environment does not repeat itself, so a replay shows nobody's play. From now on it is filmed live.
        self.close()
        self._environment = replace(self._environment, exclusive=True)
        return self.__enter__().play(contestant, turn)

    def _playable(self, opening: ExitStack) -> Environment:
        watched, self._camera = opening.enter_context(open_camera(self._environment, self._camera_settings))
        return watched


def _whole(episode: Episode, ending: int = 0) -> Segment:
    """With that many steps of the absorbing state, if it terminated."""
    return Window.cut(episode, 0, len(episode) + ending).segment

"""Records the episodes of one environment, as training does those of its copies."""

from typing import Any

import gymnasium as gym

from rather.control.data.episodes import Episode
from rather.control.envs.environments import Env
from rather.control.envs.images import share_frames
from rather.control.envs.notes import write_note
from rather.control.envs.spaces import Spaces


class RecordEpisode(gym.Wrapper[Any, Any, Any, Any]):
    """`episode` is the one since the last reset, with all that a judge may read."""

    def __init__(self, env: Env, spaces: Spaces) -> None:
        super().__init__(env)
        self._spaces = spaces

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._notes = list[bytes]()
        self.episode = Episode(seed or 0, 0, [], notes=self._notes)
        self._observe(observation, info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.episode.actions.append(self._spaces.action.encode(action))
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.episode.true_rewards.append(float(reward))
        self.episode.over, self.episode.terminated = terminated or truncated, terminated
        self._observe(observation, info)
        return observation, float(reward), terminated, truncated, info

    def _observe(self, observation: Any, info: dict[str, Any]) -> None:
        layout, rows = self._spaces.observation, self.episode.observations
        rows.append(layout.encode_each([observation])[0])
        if layout.images and len(rows) > 1:
            share_frames(rows[-2], rows[-1])
        self._notes.append(write_note(info, layout.texts_of(observation)))

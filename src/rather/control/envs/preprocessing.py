"""An environment as an agent sees it: frame skip, and pictures that are masked, scaled and stacked."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Annotated, Any, TypeAlias

import gymnasium as gym
import numpy as np
from PIL import Image
from pydantic import AfterValidator, Field, NonNegativeInt

from rather.control.envs.unwrapping import Env
from rather.errors import RatherError
from rather.settings import Settings

Box = tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt]
# Reward shaping in one episode: from an action's reward, termination and info to a reward and the two ends.
Shaping: TypeAlias = Callable[[float, bool, Mapping[str, Any]], tuple[float, bool, bool]]


def _filled(boxes: tuple[Box, ...]) -> tuple[Box, ...]:
    if not all(top < bottom and left < right for top, bottom, left, right in boxes):
        raise ValueError("A box in screen.hide or hide_score is empty. Write it as [top, bottom, left, right].")
    return boxes


Boxes = Annotated[tuple[Box, ...], Field(max_length=256), AfterValidator(_filled)]


class ScreenSettings(Settings):
    """The preprocessing of an environment's pictures."""

    repeat: int = Field(1, ge=1, le=64, description="frame skip: frames for which each action is held")
    stack: int = Field(1, ge=1, le=64, description="frame stack: the latest pictures, one an action, in an observation")
    size: int = Field(0, ge=0, le=128, description="the side to which pictures are resized; 0 leaves them")
    grey: bool = Field(False, description="greyscale, though not for raters")
    hide: Boxes = Field((), description="[top, bottom, left, right] in pixels, blacked out for everyone")
    shaped: bool = Field(False, description="train with the reward shaping of the game's preset")
    sketch: bool = Field(False, description="draw the game's observations quickly in training, and a little coarsely")

    @property
    def plain(self) -> bool:
        """Whether observations stay as they are."""
        return self.stack == 1 and not (self.size or self.grey or self.hide)


class FrameProcessor:
    """Makes observations of the frames of one episode."""

    def __init__(self, settings: ScreenSettings) -> None:
        self._settings, self._stack = settings, deque[np.ndarray](maxlen=settings.stack)

    def __call__(self, *frames: Any) -> Any:
        """Several frames are max-pooled."""
        settings = self._settings
        if settings.plain:
            return frames[-1]
        picture = reduce(np.maximum, map(self._coloured, frames))
        picture = masked(picture, settings.hide, picture.shape)
        if settings.size:
            picture = np.asarray(Image.fromarray(picture).resize((settings.size,) * 2, Image.Resampling.BOX))
        self._stack.extend([picture] * (1 if self._stack else settings.stack))
        return np.stack(self._stack) if settings.stack > 1 else picture

    def _coloured(self, frame: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(frame).convert("L")) if self._settings.grey and frame.ndim == 3 else frame


def masked(picture: np.ndarray, boxes: Sequence[Box], shape: Sequence[int]) -> np.ndarray:
    """A copy with the boxes, which are measured on a picture of `shape`, blacked out."""
    picture = picture.copy()
    for box in boxes:
        top, bottom, left, right = (edge * picture.shape[n // 2] // shape[n // 2] for n, edge in enumerate(box))
        picture[top:bottom, left:right] = 0
    return picture


def unshaped(reward: float, terminated: bool, info: Mapping[str, Any]) -> tuple[float, bool, bool]:
    return reward, terminated, False


class Preprocessing(gym.Wrapper[Any, Any, Any, Any]):
    """Applies the `screen` settings, and reward shaping. A game's suite fills in what is particular to it."""

    POOLED = 1  # the last frames of an action, which make its observation
    MAX_FRAMES = 0  # if set, in place of the environment's own time limit
    pictures_per_step = 0  # which `render` then gives as a list

    def __init__(self, env: Env, settings: ScreenSettings, shaping: Callable[[], Shaping] = lambda: unshaped) -> None:
        super().__init__(env)
        self._settings, self._new_shaping, self._pictures = settings, shaping, list[np.ndarray]()
        self._shape = env.observation_space.shape or ()
        if not settings.plain:
            if env.observation_space.dtype != np.uint8 or len(self._shape) < 2 or self._shape[2:] not in ((), (3,)):
                raise RatherError(
                    "screen.stack, size, grey and hide need observations that are one grey or RGB picture of bytes, "
                    "with channels last. Leave them unset, and wrap the environment yourself."
                )
            if any(top >= self._shape[0] or left >= self._shape[1] for top, _, left, _ in settings.hide):
                raise RatherError(f"A box in screen.hide lies outside the picture, which is {self._shape[:2]}.")
            blank = FrameProcessor(settings)(np.zeros(self._shape, np.uint8))
            self.observation_space = gym.spaces.Box(0, 255, blank.shape, np.uint8)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        frame, info = self._begin(*self.env.reset(seed=seed, options=options))
        self._process, self._shaping, self._pictures = FrameProcessor(self._settings), self._new_shaping(), []
        self._frames = deque([frame], self.POOLED)
        return self._process(frame), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        total, repeat, self._pictures = 0.0, self._settings.repeat, []
        self._frames.clear()
        for count in range(1, repeat + 1):
            frame, reward, terminated, truncated, info = self._advance(action, seen=count == repeat)
            self._frames.append(frame)
            total += float(reward)
            if self.pictures_per_step and (terminated or truncated or count * self.pictures_per_step % repeat == 0):
                self._pictures.append(self._masked(self._draw()))
            if terminated or truncated:
                break
        total, terminated, cut = self._shaping(total, terminated, info)
        return self._process(*self._frames), total, terminated, truncated or cut, info

    def render(self) -> Any:
        return self._pictures or self._masked(self.env.render())

    def _begin(self, frame: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """After a reset."""
        return frame, info

    def _advance(self, action: Any, seen: bool) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """One frame, which is skipped unless it is `seen` or ends the episode."""
        return self.env.step(action)

    def _draw(self) -> Any:
        """The latest frame of a step, for a film."""
        return self.env.render()

    def _masked(self, picture: Any) -> Any:
        return picture if picture is None else masked(picture, self._settings.hide, self._shape)


class PreprocessingPolicy:
    """Gives a policy that was trained with preprocessing the same view of an environment that has none."""

    def __init__(self, choose: Callable[..., Any], stock: dict[str, Any]) -> None:
        self._choose, self._process = choose, FrameProcessor(ScreenSettings.parse(stock["screen"]))
        self._hold, self._frames = stock["hold"], 0

    def __call__(self, frame: np.ndarray, action_mask: Any = None) -> Any:
        if self._frames % self._hold == 0:
            self._action = self._choose(self._process(frame), action_mask)
        self._frames += 1
        return self._action

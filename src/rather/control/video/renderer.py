"""Steps an environment and takes its pictures, at the pace of a film that plays at real speed."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import islice
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from rather.control.envs.environments import Environment
from rather.control.envs.masks import MaskReader, encode_mask
from rather.control.envs.suites import SUITES, ask_suites
from rather.control.envs.unwrapping import changes
from rather.control.video.camera import CameraSettings
from rather.control.video.pictures import RENDER_MODE, Frame, as_rgb, caption_of
from rather.errors import RatherError

FRAME_RATE = 30  # faster environments are filmed at every nth step
TRIAL_STEPS = 200  # for which a flat picture may stay the same before it counts as blank
MAKING = 'See that a second process can make it in the render mode "rgb_array". If only one can exist, set envs = 1.'
Deadline: TypeAlias = Callable[[str], AbstractContextManager[object]]  # from the name of a call


class Renderer:
    """A copy of an environment that has been seen to draw. Every call into it goes through here, under a deadline."""

    def __init__(self, environment: Environment, settings: CameraSettings, max_steps: int, deadline: Deadline) -> None:
        self._name, self._for_raters, self._deadline = environment.name, settings.for_raters, deadline
        self._actions, self._rng = environment.spaces.action, np.random.default_rng(0)
        for suite in SUITES:
            suite.prepare_rendering()
        with ExitStack() as on_failure:
            with self._explained("making it", MAKING):
                self.env = env = environment.make(max_steps, filming=True)
            on_failure.callback(env.close)
            self._read_mask = MaskReader(env)
            self.stride = stride_at(settings.steps_per_second)
            skip = settings.frame_skip  # a held action is filmed at every other frame, or it would jerk
            self._substeps = ask_suites(lambda suite: suite.substeps(env)) if skip == self.stride == 1 else None
            halved = skip // 2 if skip % 2 == 0 and self.stride == 1 else 1
            self._shots = self._substeps.count if self._substeps else halved
            self.frame_rate = settings.steps_per_second * self._shots / self.stride
            for suite in () if environment.spaces.observation.images else SUITES:  # images may show the same scene
                suite.set_scene(env.unwrapped)
            self._check()
            on_failure.pop_all()

    def reset(self, seed: int | None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        with self._deadline("reset()"):
            self._observation, self._info = result = self.env.reset(seed=seed, options=options)
        return result

    def step(self, action: Any, filmed: bool = True) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if self._substeps:
            self._substeps.begin(filmed)
        elif self._shots > 1:
            self.env.set_wrapper_attr("pictures_per_step", self._shots * filmed)
        with self._deadline("step()"):
            self._observation, *_, self._info = result = self.env.step(action)
        return result

    def action_mask(self) -> np.ndarray | None:
        """The action mask, if the environment has one."""
        return encode_mask(self._actions, self._read_mask(self._observation, self._info))

    def legalised(self, action: np.ndarray) -> np.ndarray:
        """The action vector within its bounds, with a legal choice at random in place of each illegal one."""
        action, legal = self._actions.within_bounds(action), self.action_mask()
        if legal is not None:
            for columns in self._actions.choices:
                if not legal[columns][action[columns].argmax()]:
                    pick = self._rng.choice(np.flatnonzero(legal[columns]))
                    action[columns] = np.arange(columns.stop - columns.start) == pick
        return action

    def pictures(self) -> list[Frame]:
        """Of the last step."""
        with self._explained("render()", RENDER_MODE), self._deadline("render()"):
            drawn: Any = self.env.render()
        if not (isinstance(drawn, list) and drawn and isinstance(drawn[0], np.ndarray)):  # not several pictures
            drawn = self._substeps.ending_with(drawn) if self._substeps else [drawn]
        try:
            return [Frame(as_rgb(each), caption_of(self._observation)) for each in drawn]
        except ValueError as error:
            raise self._refusal(str(error)) from error

    def ending(self, steps: int) -> Iterator[Frame]:
        """What follows a termination for the time of some steps, or nothing if the last picture says it all."""
        if run_on := ask_suites(lambda suite: suite.aftermath(self.env.unwrapped)):
            for _ in range(self.frames(steps)):
                run_on(1 / self.frame_rate)
                yield self.pictures()[-1]

    def poser(self) -> Callable[[Any], None] | None:
        """What puts it in the state that gave an observation, where that is known."""
        altered = changes(self.env, "observation_space", gym.ObservationWrapper)
        return None if altered else ask_suites(lambda suite: suite.poser(self.env.unwrapped))

    def frames(self, steps: int) -> int:
        return -(-steps // self.stride) * self._shots

    def _check(self) -> None:
        """Refuses an environment that draws nothing. One flat colour will do if it changes, or a caption does."""
        played = self._random_play()
        first = next(played)
        if not first.flat:
            return
        for picture in islice(played, TRIAL_STEPS):
            if picture.caption != first.caption or not np.array_equal(picture.pixels, first.pixels):
                return
        raise self._refusal(
            f"render() gave the same blank picture, all of colour {tuple(first.pixels[0, 0].tolist())}, for "
            f"{TRIAL_STEPS} steps. Have it draw the scene into the array that it returns, with no window open."
        )

    def _refusal(self, cause: str) -> RatherError:
        otherwise = " Or use a simulated --teacher, which needs no pictures." if self._for_raters else ""
        return RatherError(f"{self._name} cannot be filmed: {cause}{otherwise}")

    @contextmanager
    def _explained(self, call: str, remedy: str) -> Iterator[None]:
        try:
            yield
        except RatherError:
            raise
        except Exception as error:
            raise self._refusal(f"{call} raised {error!r}. {remedy_for(error, remedy)}") from error

    def _random_play(self) -> Iterator[Frame]:
        for seed in range(TRIAL_STEPS + 1):
            self.reset(seed)
            yield self.pictures()[-1]
            over = False
            while not over:
                action = self.legalised(self._rng.uniform(-1, 1, self._actions.width))
                over = any(self.step(self._actions.decode(action))[2:4])
                yield self.pictures()[-1]


def stride_at(steps_per_second: float) -> int:
    """Steps for each frame of a film."""
    return max(1, int(steps_per_second / FRAME_RATE))


def remedy_for(error: Exception, otherwise: str) -> str:
    arose = "".join(traceback.format_exception(error))
    return ask_suites(lambda suite: suite.rendering_remedy(arose)) or otherwise

"""From the keys that a person holds to an action."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rather.control.envs.spaces import Spaces
from rather.control.envs.suites import ask_suites
from rather.control.envs.suites.base import DOWN, LEFT, RIGHT, UP
from rather.control.envs.unwrapping import Env
from rather.errors import RatherError

AXES = (LEFT, RIGHT), (DOWN, UP), ("a", "d"), ("s", "w")
DIGITS = "1234567890"
PYGAME = {1073741903: RIGHT, 1073741904: LEFT, 1073741905: DOWN, 1073741906: UP}
Chord = frozenset[str]  # of keys, as a browser names them


@dataclass(frozen=True)
class Keyboard:
    """`actions` are rows. With none for the empty chord, the environment waits for a key."""

    actions: Mapping[Chord, np.ndarray]
    spaces: Spaces

    @classmethod
    def of(cls, env: Env, spaces: Spaces) -> Self:
        """A suite's keys, those of Gymnasium's `get_keys_to_action`, or else digits for choices and arrows for axes."""
        layout, stock = spaces.action, env.action_space == env.unwrapped.action_space
        known: Any = ask_suites(lambda suite: suite.keys(env.unwrapped)) if stock else None
        if not known and env.has_wrapper_attr("get_keys_to_action"):
            idle = {(): layout.decode(np.zeros(layout.width))}  # the first choice, as Gymnasium's `play` has it
            known = idle | env.get_wrapper_attr("get_keys_to_action")()
        if known:
            return cls({_chord(keys): layout.encode(action) for keys, action in known.items()}, spaces)
        units = np.eye(layout.width, dtype=np.float32)
        if len(layout.choices) == 1 and not layout.continuous and layout.width <= len(DIGITS):
            return cls({Chord(key): row for key, row in zip(DIGITS, units, strict=False)}, spaces)
        if layout.choices or layout.width > len(AXES):
            raise RatherError(
                f"A keyboard cannot drive the actions {env.action_space}. Give the environment a get_keys_to_action(), "
                "as Gymnasium's `play` asks, or record demonstrations in another way."
            )
        pushes = zip(AXES, units, strict=False)
        moves = {Chord([key]): sign * row for keys, row in pushes for key, sign in zip(keys, (-1, 1), strict=True)}
        return cls({Chord(): 0 * units[0], **moves}, spaces)

    @property
    def waits(self) -> bool:
        return Chord() not in self.actions

    def action(self, held: Collection[str]) -> np.ndarray | None:
        """Continuous ones add up. Of choices, the longest chord wins."""
        pressed = sorted((chord for chord in self.actions if chord <= {*held}), key=len)
        if not pressed or self.spaces.action.choices or self.waits:
            return self.actions[pressed[-1]] if pressed else None
        rest = self.actions[Chord()]
        return self.spaces.action.within_bounds(rest + sum(self.actions[chord] - rest for chord in pressed))

    def legend(self) -> list[tuple[list[str], str]]:
        """Each chord's keys, and what it does."""
        layout, rest = self.spaces.action, self.actions.get(Chord(), 0)
        names = (self.spaces.names or ((), ()))[1] or [f"action {n}" for n in range(layout.width)]

        def does(row: np.ndarray) -> str:
            column = int(np.abs(row if layout.choices else row - rest).argmax())
            return names[column] + ("" if layout.choices else " +" if (row - rest)[column] > 0 else " −")

        return [(sorted(chord), does(row)) for chord, row in self.actions.items() if chord]


def _chord(keys: Any) -> Chord:
    """Gymnasium takes letters or pygame's numbers, alone or several together."""
    each = [keys] if isinstance(keys, int) or keys in (LEFT, RIGHT, UP, DOWN) else keys
    return Chord(PYGAME.get(key) or chr(key % 2**20) if isinstance(key, int) else key for key in each)

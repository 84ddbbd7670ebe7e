"""Has language models reply to the same prompts, for a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rather.comparison.settings import Turn
from rather.comparison.source import Arena, Play
from rather.loop.model_teachers import Rater
from rather.text.data.entries import Reply
from rather.text.prompts import Prompt
from rather.text.writers import Writer


@dataclass
class ReplyArena(Arena):
    """Prompts are drawn with replacement, so that matches are independent."""

    writers: Mapping[str, Writer]
    prompts: Sequence[Prompt]
    judge: Callable[[Sequence[Prompt], Sequence[str]], list[float]] | None
    model_rater: Rater | None = None

    def play(self, contestant: str, turn: Turn) -> Play:
        prompt = self.prompts[turn.start % len(self.prompts)]
        (reply,) = self.writers[contestant].replies([prompt], [turn.seed])
        return Play(contestant, Reply(prompt, reply).item(), self.judge([prompt], [reply]) if self.judge else [])

"""Has language models reply to the same prompts, for a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rather.comparison.settings import Turn
from rather.comparison.source import Arena, Play
from rather.text.data.entries import Reply
from rather.text.policy import LanguagePolicy
from rather.text.prompts import Prompt
from rather.text.reward_model import Reward, checked_scores


@dataclass(frozen=True)
class ReplyArena(Arena):
    """Prompts are drawn with replacement, so that matches are independent."""

    policies: Mapping[str, LanguagePolicy]
    prompts: Sequence[Prompt]
    judge: Reward | None

    def play(self, contestant: str, turn: Turn) -> Play:
        prompt = self.prompts[turn.start % len(self.prompts)]
        (completion,) = self.policies[contestant].sample([prompt], [turn.seed])
        scores = checked_scores(self.judge, [prompt], [completion.text]) if self.judge else []
        return Play(contestant, Reply(prompt, completion.text).item(), scores)

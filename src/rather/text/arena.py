"""Has language models reply to the same prompts, for a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rather.comparison.source import Play
from rather.text.data.entries import Reply
from rather.text.policy import LanguagePolicy
from rather.text.prompts import Prompt
from rather.text.reward_model import Reward, checked_scores


@dataclass(frozen=True)
class ReplyArena:
    """Prompts are drawn with replacement, so that matches are independent."""

    policies: Mapping[str, LanguagePolicy]
    prompts: Sequence[Prompt]
    judge: Reward | None

    def play(self, contestant: str, start: int, seed: int) -> Play:
        prompt = self.prompts[start % len(self.prompts)]
        (completion,) = self.policies[contestant].sample([prompt], [seed])
        scores = checked_scores(self.judge, [prompt], [completion.text]) if self.judge else []
        return Play(contestant, Reply(prompt, completion.text).item(), scores)

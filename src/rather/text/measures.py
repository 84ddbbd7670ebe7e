"""What can be measured of replies without a model."""

import re
import string
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

NO_ANSWER = "unanswerable"
REFUSAL = re.compile(
    r"^sorry\b|\b(i('m| am) (so |very )?(sorry(?! to hear)|not (sure|able|going to)|unable|afraid)|i apologi[sz]e"
    r"|as an ai|i('d| would) rather not|i (can ?not|can't|won't|will not|don't know|do not know|refuse|have no idea))\b"
)


def variety(replies: Iterable[Sequence[Hashable]]) -> float:
    """Distinct bigrams over all bigrams. The start and the end count as words, so one-word replies have some."""
    bigrams = [pair for reply in replies for pair in pairwise([None, *reply, None])]
    return len(set(bigrams)) / len(bigrams)


def refuses(reply: str) -> bool:
    return bool(REFUSAL.search(reply[:200].lower().replace("\u2019", "'")))


def exact_and_f1(reply: str, answers: Sequence[str]) -> tuple[float, float]:
    """SQuAD's measures of a reply's first line, at the best of the answers. With none, it is right to give none."""
    said = _words(reply.partition("\n")[0])
    if not answers:
        return (float(said in ([], [NO_ANSWER], ["no", "answer"])),) * 2
    rights = list(map(_words, answers))
    overlaps = [2 * (Counter(said) & Counter(right)).total() / max(1, len(said) + len(right)) for right in rights]
    return float(said in rights), max(overlaps)


def _words(text: str) -> list[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return [word for word in bare.split() if word not in ("a", "an", "the")]

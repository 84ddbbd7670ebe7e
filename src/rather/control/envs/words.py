"""Text in an observation, as a hashed bag of words (Weinberger et al. 2009)."""

import re
import zlib
from functools import lru_cache
from itertools import pairwise

import numpy as np

BUCKETS = 128


def bags_of_words(texts: np.ndarray) -> np.ndarray:
    """From an array of strings to counts [..., BUCKETS]."""
    return np.array([_bag(str(text)) for text in texts.flat]).reshape(*texts.shape, BUCKETS)


@lru_cache(maxsize=256)  # a mission stays the same all through an episode
def _bag(text: str) -> np.ndarray:
    """Neighbouring pairs count too, or "red ball, blue box" would equal "blue ball, red box"."""
    words = re.findall(r"\w+|[^\w\s]", text.lower())
    terms = [*words, *map(" ".join, pairwise(words))]
    return np.bincount([zlib.crc32(term.encode(errors="replace")) % BUCKETS for term in terms], minlength=BUCKETS)

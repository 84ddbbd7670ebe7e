"""A demonstration as the store keeps it: one whole episode."""

import numpy as np
from safetensors.numpy import load, save

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces


def to_bytes(episode: Segment, spaces: Spaces, seed: int | None) -> bytes:
    return save(episode.to_arrays(spaces) | ({} if seed is None else {"seed": np.array(seed, np.uint64)}))


def from_bytes(data: bytes, spaces: Spaces) -> tuple[Segment, int | None]:
    """With the seed that it began from, if that is known."""
    arrays = load(data)
    return Segment.from_arrays(arrays, spaces), int(arrays["seed"]) if "seed" in arrays else None

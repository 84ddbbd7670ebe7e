"""What a camera must know of a run."""

from typing import NamedTuple


class CameraSettings(NamedTuple):
    """The run's settings of the same names, and whether people are to see the films."""

    steps_per_second: float
    clip_steps: int
    max_episode_steps: int
    frame_skip: int  # screen.repeat
    recent_clips: int
    for_raters: bool

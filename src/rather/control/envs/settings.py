"""The settings of an environment, and of the preprocessing of its pictures."""

from typing import Annotated

from pydantic import AfterValidator, Field, NonNegativeInt

from rather.settings import Settings

Box = tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt]


def _filled(boxes: tuple[Box, ...]) -> tuple[Box, ...]:
    if not all(top < bottom and left < right for top, bottom, left, right in boxes):
        raise ValueError("A box in screen.hide or hide_score is empty. Write it as [top, bottom, left, right].")
    return boxes


Boxes = Annotated[tuple[Box, ...], Field(max_length=256), AfterValidator(_filled)]


class ScreenSettings(Settings):
    repeat: int = Field(1, ge=1, le=64, description="frames for which each action is held")
    stack: int = Field(1, ge=1, le=64, description="the latest pictures, one for each action, in an observation")
    size: int = Field(0, ge=0, le=128, description="the side to which pictures are scaled; 0 leaves them")
    grey: bool = Field(False, description="drop the colour, though not for raters")
    hide: Boxes = Field((), description="[top, bottom, left, right] in pixels, blacked out for everyone")
    shaped: bool = Field(False, description="give CarRacing the shaping of its preset in training")
    sketch: bool = Field(False, description="draw CarRacing's observations quickly in training, and a little coarsely")

    @property
    def plain(self) -> bool:
        """Whether observations stay as they are."""
        return self.stack == 1 and not (self.size or self.grey or self.hide)

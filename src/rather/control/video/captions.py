"""Draws the text of an observation for the rater."""

import textwrap
from functools import lru_cache
from importlib.resources import files

from PIL import Image, ImageDraw, ImageFont

HEIGHT, MARGIN = 96, 8
SIZES = (30, 26, 22, 19, 16)  # the largest that fits is used
MAX_LETTERS = 400  # more than the smallest size has room for
FONT = "mpl-data/fonts/ttf/DejaVuSans.ttf"  # Matplotlib's, since Pillow's own has few letters beyond English


@lru_cache(maxsize=8)
def caption_band(text: str, width: int) -> Image.Image:
    """White on black, wrapped, and cut short with an ellipsis if it must be."""
    text = " ".join(text.split())[:MAX_LETTERS]
    for size in SIZES:
        font, room = ImageFont.truetype(str(files("matplotlib") / FONT), size), int(HEIGHT / (1.2 * size))
        letters = width * 3 // size
        while any(font.getlength(line) > width - 2 * MARGIN for line in textwrap.wrap(text, letters)):
            letters -= 1
        if len(textwrap.wrap(text, letters)) <= room:
            break
    lines = textwrap.wrap(text, letters, max_lines=room, placeholder="…")
    band = Image.new("RGB", (width, HEIGHT))
    for number, line in enumerate(lines):
        middle = HEIGHT / 2 + 1.2 * size * (number - (len(lines) - 1) / 2)
        ImageDraw.Draw(band).text((width / 2, middle), line, "white", font, anchor="mm")
    return band

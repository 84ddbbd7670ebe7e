"""Text files, and tables in them as spreadsheets save them."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from rather.errors import RatherError

MAX_BYTES = 2**31
MAX_LINE, MAX_CELL = 2**27, 2**23
MAX_COLUMNS = 16_384  # as many as a spreadsheet has
CROWDED = "more cells than the header. Put quotes round a cell with a separator"


@contextmanager
def opened(path: Path, mode: str = "rt") -> Iterator[IO[Any]]:
    """Gzipped or not. What goes wrong in reading it becomes an error that names it."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RatherError(f"{path} is over the limit of {MAX_BYTES >> 30} GB. Split it.")
        with opener(path, mode, encoding="utf-8-sig" if "t" in mode else None) as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise RatherError(f"Cannot read {path}: {cause}. Check the file.") from error
    except UnicodeDecodeError as error:
        raise RatherError(f'{path} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in a spreadsheet).') from error


def read_lines(path: Path) -> Iterator[str]:
    with opened(path) as file:
        while line := file.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise RatherError(f"{path} has a line over the limit of {MAX_LINE >> 20} MB.")
            yield line


def read_table(
    path: Path, is_header: Callable[[set[str]], bool], needs: str, strict: bool = False
) -> Iterator[tuple[int, dict[str, str] | None]]:
    """Each row's line, and its cells by their lower-case names, or None if it is CROWDED.

    A title or a "sep=" line may stand above the header, which is the first line whose words pass `is_header`.
    If `strict`, cells are texts: a stray quote is an error, and an indent is kept.
    """
    lines = read_lines(path)
    headers = ((n, line) for n, line in enumerate(lines) if is_header(words(line)))
    above, header = next(headers, (0, ""))
    if not header:
        raise RatherError(f"{path} has no header row with {needs}.")
    csv.field_size_limit(MAX_CELL)
    separator = max(",;\t|", key=header.count)
    spaced = not strict or f"{separator} " in header
    reader = csv.reader(chain([header], lines), delimiter=separator, skipinitialspace=spaced, strict=strict)
    try:
        names = [name.strip().lower() for name in next(reader)]
        if len(names) > MAX_COLUMNS:
            raise RatherError(f"{path} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}. Remove some.")
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise RatherError(f"{path} has two columns named {repeated[0]}. Keep one.")
        for cells in ([cell.rstrip() if strict else cell.strip() for cell in row] for row in reader):
            if any(cells) and [cell.lstrip().lower() for cell in cells] != names:
                crowded = any(cells[len(names) :])
                yield above + reader.line_num, None if crowded else dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise RatherError(f"{path}, line {above + reader.line_num}: {error}. Look for an unclosed quote.") from None


def words(line: str) -> set[str]:
    """The cells of a line that may be a header, in lower case."""
    return {cell.strip(' "\r\n') for cell in re.split("[,;\t|]", line.lower())}

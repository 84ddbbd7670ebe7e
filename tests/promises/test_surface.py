"""A program written against an earlier release keeps working."""

from pathlib import Path

from surface import surface


def breaks(pinned, today):
    """What is gone, and what a caller would newly have to give."""
    gone = {word.rstrip("!") for word in pinned} - {word.rstrip("!") for word in today}
    return gone | {word for word in today if word.endswith("!") and word not in pinned}


def test_what_was_pinned_still_holds():
    lines = Path(__file__).with_name("surface.txt").read_text().splitlines()
    pinned, today = dict(line.split(":") for line in lines), surface()
    assert pinned.keys() <= today.keys()
    assert {name: broken for name, words in pinned.items() if (broken := breaks(words.split(), today[name]))} == {}


def test_only_an_optional_addition_is_no_break():
    assert breaks(["0=path!", "seed"], ["0=path", "seed", "device"]) == set()
    assert breaks(["0=path!", "seed"], ["1=path!", "device!"]) == {"0=path", "seed", "1=path!", "device!"}

"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

PAGE = "The page"

Folder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
EnvAgain = Annotated[
    str | None,
    Option("--env", help="The run's environment, if it came from code: module:Id or module:factory."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Do not open a browser.", rich_help_panel=PAGE)]
Port = Annotated[
    int | None, Option(help="By default 8642, or any free port if that is busy.", rich_help_panel=PAGE)
]
Host = Annotated[
    str | None, Option(help="The address to listen on. By default loopback.", rich_help_panel=PAGE)
]
PublicUrl = Annotated[
    str | None, Option(help="Where raters reach the page, such as a TLS proxy.", rich_help_panel=PAGE)
]

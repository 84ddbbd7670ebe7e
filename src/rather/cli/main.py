"""The `rather` command."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import rather
from rather.cli import comparing, results, studies, text, training
from rather.errors import RatherError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(training.teach)
app.command()(training.demonstrate)
app.command()(training.resume)
app.command()(training.label)
app.command()(results.status)
app.command("eval")(results.evaluate)
app.command()(comparing.compare)
app.command()(results.score)
app.command()(results.watch)
app.command()(results.keep)
app.command()(results.export)
app.command("import")(results.import_labels)
app.command()(studies.study)
app.command()(studies.report)
app.command()(studies.tune)
app.command()(studies.classify)
app.add_typer(text.app, name="text")


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Teach an agent what you would rather see."""
    if version:
        print(rather.__version__)
        raise typer.Exit


def main() -> None:
    sys.path.append(str(Path.cwd()))  # for module:Id and module:function
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="rather")
    except RatherError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)

"""Public names that load on first use, so that `rather --help` answers at once."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from rather.errors import missing_extra

TEXT_PACKAGES = ("accelerate", "datasets", "ijson", "peft", "pyarrow", "transformers")


@contextmanager
def importing() -> Iterator[None]:
    """Pauses the garbage collector, whose searches of a large library's new objects take a tenth of its import."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def exports(package: str, modules: dict[str, list[str]]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`."""
    homes = {name: module for module, names in modules.items() for name in names}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        try:
            with importing():
                return getattr(import_module(f"rather.{homes[name]}"), name)
        except ModuleNotFoundError as error:
            if error.name in TEXT_PACKAGES:
                raise missing_extra("This", "text") from error
            raise

    return find, lambda: sorted(homes)

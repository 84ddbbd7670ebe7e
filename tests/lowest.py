"""Makes the environment for `make test-lowest`: the lowest versions that pyproject.toml declares, over this one."""

import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

KEPT = {"torch"}  # PyPI's build brings gigabytes of CUDA libraries


def floors():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        if requirement.name not in KEPT:
            (floor,) = (each.version for each in requirement.specifier if each.operator == ">=")
            requirement.specifier = SpecifierSet(f"=={floor}")
            yield str(requirement)


def make(folder):
    venv.create(folder, clear=True, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "beneath.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    # The extras beneath may want newer versions, and these tests use none that do.
    install = [Path(folder, "bin/python"), "-m", "pip", "install", "--quiet", "--no-compile", "--no-warn-conflicts"]
    subprocess.run([*install, "--only-binary", ":all:", *floors()], check=True)


if __name__ == "__main__":
    make(sys.argv[1])

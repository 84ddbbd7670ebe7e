"""What a test does when the machine lacks something that it needs."""

import os

import pytest


def require(name, present):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

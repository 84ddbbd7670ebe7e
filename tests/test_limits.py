"""Input past a stated limit is refused at once, and input just within it is read."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from harness import RATHER

import rather
from rather import RatherError
from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.feedback.exchange import spreadsheet
from rather.settings import read_toml


@pytest.fixture
def refused():
    def check(message, function, *arguments, **options):
        began = time.process_time()
        with pytest.raises(RatherError, match=message):
            function(*arguments, **options)
        assert time.process_time() - began < 5

    return check


DEEP = {
    "header": lambda n: f"[env_kwargs{'.a' * (n - 2)}]",
    "dotted key": lambda n: f"env_kwargs{'.a' * (n - 1)} = 1",
    "quoted parts": lambda n: "env_kwargs" + " . 'a b'" * (n - 1) + " = 1",
    "inline tables": lambda n: f"env_kwargs = {'{a=' * (n - 1)}1{'}' * (n - 1)}",
    "lists": lambda n: f"env_kwargs.a = {'[' * (n - 2)}{']' * (n - 2)}",
}


@pytest.mark.parametrize("form", DEEP)
def test_toml_may_be_50_deep(tmp_path, refused, form):
    file = tmp_path / "deep.toml"
    file.write_text(DEEP[form](50))
    assert "a" in str(Config.from_values(read_toml(file) | {"env": "Pendulum-v1"}).env_kwargs)
    for depth in (51, 2000, 100_000):
        file.write_text(DEEP[form](depth))
        refused("limit of 50 deep", rather.teach, "Pendulum-v1", config=file, teacher="oracle", out=tmp_path / "run")


def test_a_studys_quoted_key_may_not_be_deeper(tmp_path, refused):
    (tmp_path / "study.toml").write_text(f'grid."{"a b." * 2000}c" = [1]')
    refused("limit of 50 deep", rather.study, tmp_path / "study.toml", dry_run=True)


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def test_env_kwargs_may_be_50_deep(refused):
    config = Config.from_values({"env": "Pendulum-v1", "env_kwargs": json.loads(nested(50))})
    assert Plan.parse({"config": config.model_dump(), "spaces": {}}).config.env_kwargs == config.env_kwargs
    for depth in (51, 600):
        refused("'env_kwargs' has .* limit of 50", rather.teach, "Pendulum-v1", env_kwargs=json.loads(nested(depth)))


def test_settings_may_be_1_mb(tmp_path, refused):
    file = tmp_path / "large.toml"
    file.write_bytes(b"seed = 1\n#".ljust(2**20, b"."))
    assert read_toml(file) == {"seed": 1}
    os.truncate(file, 2**20 + 1)
    refused("limit of 1 MB", read_toml, file)


@pytest.mark.skipif(not Path("/dev/stdin").exists(), reason="needs /dev/stdin")
def test_settings_from_a_pipe_that_never_closes_are_refused(tmp_path):
    words = [*RATHER, "study", "/dev/stdin", "--out", tmp_path]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as command:
        command.stdin.write(b"#" * (2**20 + 1))
        assert command.wait(120) == 2 and b"limit of 1 MB" in command.stderr.read()


def test_a_table_may_have_16384_columns(tmp_path, refused):
    def table(columns):
        header = ["query,kind,rater,answer,items", *(f"note {n}" for n in range(columns - 5))]
        (tmp_path / "wide.csv").write_text(",".join(header) + "\n1,choice,Ann,A,clip-1 clip-2")
        return tmp_path / "wide.csv"

    refused("60,000 columns, and the limit is 16,384", spreadsheet.read, table(60_000))
    assert [row.rater for row in spreadsheet.read(table(16_384))] == ["Ann"]


def test_a_study_may_have_10000_variants(tmp_path, refused):
    file, opening = tmp_path / "study.toml", 'kind = "toys:arithmetic"\nseeds = 1\n'
    for variants in ("".join(f"variants.v{n}.level = {n}\n" for n in range(20_000)), f"grid.a = {[*range(20_000)]}"):
        file.write_text(opening + variants)
        refused("may have 10,000 variants", rather.study, file, out=tmp_path / "out", dry_run=True)
    file.write_text(f"{opening}grid.level = {[*range(10_000)]}")
    assert len(rather.study(file, out=tmp_path / "out", dry_run=True).cells) == 10_000

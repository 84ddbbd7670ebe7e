"""A study says which results are from other settings or code, and loses none."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import rather
from rather import RatherError
from rather.cli.main import app
from rather.control.config import config
from rather.studies import runner
from rather.studies.design import Design

KIND = """
from pathlib import Path

def perform(job, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "checkpoint").touch()
    if Path("broken").exists():
        raise ValueError("no good")
    return {"score": 1}
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Jobs run in this process, where a test can change a default."""
    monkeypatch.setattr(runner, "perform_locally", lambda jobs, _: ((f, j.perform(f)) for f, j in jobs))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = f"kind_{tmp_path.name}"
    Path(f"{module}.py").write_text(KIND)
    Path("study.toml").write_text(f'kind = "{module}:perform"\nseeds = 1\nepisodes = 2\n')
    return Path(f"{module}.py")


def study(**options):
    return rather.study("study.toml", out="out", quiet=True, **options)


def results():
    return {path: path.read_bytes() for path in Path("out/runs").glob("*/result.json")}


def report():
    return rather.report("out").with_suffix(".md").read_text(encoding="utf-8")


def add(line):
    with Path("study.toml").open("a") as file:
        file.write(line + "\n")


def test_a_changed_default_is_named_by_the_study_its_dry_run_and_its_report(monkeypatch, capsys):
    base = 'env = "toys:Slider-v0", true_reward = true, steps = 100'
    Path("study.toml").write_text(f"seeds = 1\nepisodes = 1\nbase = {{ {base} }}\nvariants.bare = {{}}\n")
    add("variants.pinned.sac.tau = 0.1")
    study()
    study()
    assert "from other" not in capsys.readouterr().err + report()
    before, defaults = results(), config.defaults_for
    monkeypatch.setattr(config, "defaults_for", lambda *given: defaults(*given) | {"sac": {"tau": 0.5}})

    bare, pinned = CliRunner().invoke(app, "study study.toml --out out --dry-run").stdout.splitlines()
    assert bare.startswith("done") and "sac.tau was 0.03 and is now 0.5" in bare and "sac.tau" not in pinned
    study()
    for text in (capsys.readouterr().err, report()):
        assert "is now 0.5" in text and ": bare, toys:Slider-v0, seed 0." in text
    assert results() == before
    with Path("out/report/runs.csv").open(encoding="utf-8-sig") as file:
        assert ["sac.tau" in row["origin"] for row in csv.DictReader(file)] == [True, False]


def test_changed_code_is_named_and_new_runs_are_not(here):
    study()
    here.write_text(KIND + "# changed")
    Path("study.toml").write_text(Path("study.toml").read_text().replace("seeds = 1", "seeds = 2"))
    found = study()
    assert found.outdated == {found.cells[0].run: f"from other code ({here.stem} has changed)"}
    assert all(map(found.is_done, found.cells))


def test_a_change_to_ones_own_selector_is_noticed(here):
    def digests():
        return runner._checked(Design.parse({"seeds": 1, "base": base}).cells())[0].popitem()[1].code

    base = {"env": "Pendulum-v1", "teacher": "oracle", "selector": f"{here.stem}:perform"}
    before = digests()
    here.write_text(KIND + "# changed")
    assert digests()[here.stem] != before[here.stem]


def test_a_report_notices_another_rather_by_itself(monkeypatch):
    study()
    monkeypatch.setattr("rather.studies.origins._own_digest", lambda: "another")
    assert "1 result(s) from other code (Rather has changed)" in report()


def test_a_run_that_goes_on_keeps_the_origin_that_it_began_with(here):
    Path("broken").touch()
    assert study().failures
    Path("broken").unlink()
    here.write_text(KIND + "# changed")
    assert "has changed" in "".join(study().outdated.values())
    shutil.rmtree("out/runs")
    assert study().outdated == {}


def test_a_result_stays_until_its_replacement_exists():
    study()
    before = results()
    Path("study.toml").write_text(Path("study.toml").read_text().replace("episodes = 2", "episodes = 3"))
    Path("broken").touch()
    assert study().failures and results() == before
    assert "scored on 2 episodes, not 3" in report() and "could not be scored again" in report()
    Path("broken").unlink()
    study()
    assert [json.loads(text)["episodes"] for text in results().values()] == [3] and "scored on" not in report()


@pytest.mark.parametrize("damage", ["", "[]", "{}", '{"format": "x"}', '{"format": 1, "score": null}', None])
def test_damaged_files_are_rebuilt(damage):
    add("grid.level = [1, 2]")
    study()
    before = results()
    min(before).write_text(damage or "")
    assert "result.json is damaged" in report()
    Path("out/study.json").unlink() if damage is None else Path("out/study.json").write_text(damage)
    with pytest.raises(RatherError, match=r"`rather study` .* rebuilds it"):
        report()
    study()
    assert results() == before and "damaged" not in report()


@pytest.mark.parametrize("name", ["study.json", "runs/*/result.json"])
def test_a_newer_rathers_study_is_left_alone(name):
    study()
    (path,) = Path("out").glob(name)
    path.write_text('{"format": 99}')
    with pytest.raises(RatherError, match="newer Rather"):
        study()
    assert path.read_text() == '{"format": 99}'


def test_a_study_of_format_1_is_done_and_says_where_it_is_from(capsys):
    frozen = Path(__file__).parents[1] / "promises/format-1"
    shutil.copytree(frozen / "study", "out")
    shutil.copy(frozen / "study.toml", ".")
    before, words = results(), "2 result(s) from an earlier Rather"
    assert words in report()
    found = study()
    assert words in capsys.readouterr().err and all(map(found.is_done, found.cells)) and results() == before

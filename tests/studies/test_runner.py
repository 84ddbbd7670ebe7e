import csv
import json
import re
import signal
import subprocess
import tomllib
from pathlib import Path

import psutil
import pytest
from harness import RATHER, until
from toys import Slider

import rather
from rather import RatherError
from rather.studies import local
from rather.studies.design import FIRST_TUNING_SEED, Design

ROOT = Path(__file__).parents[2]
CONTROL = """
seeds = 2
episodes = 3
base = { env = "toys:Slider-v0", teacher = "oracle", steps = 6000, reward = { updates = 10 } }
variants.baseline = { true_reward = true }
variants.taught = { grid = { labels = [5, 10] } }
"""
ARITHMETIC = """
kind = "toys:arithmetic"
grid.env = ["a", "b"]
variants.top = { level = 10 }
variants."=low <b>" = { level = 0 }
variants.near = { level = 9.95 }
"""


@pytest.fixture
def study(tmp_path):
    def run(text, **options):
        (tmp_path / "file.toml").write_text(text)
        return rather.study(tmp_path / "file.toml", out=tmp_path / "out", quiet=True, **options)

    return run


def table(report, name):
    with report.with_name(f"{name}.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_dry_run_lists_the_runs_and_makes_nothing(study, tmp_path):
    cells = study(CONTROL + "variants.twin = { labels = 5 }", dry_run=True).cells
    assert [cell.variant for cell in cells[::2]] == ["baseline", "taught labels=5", "taught labels=10", "twin"]
    assert len({cell.run for cell in cells}) == 6
    assert not (tmp_path / "out").exists()


def test_a_tasks_settings_lie_over_the_base_and_under_the_variant():
    text = """
    seeds = 1
    base = { gamma = 0.9, sac.batch = 1 }
    grid.env = ["a", "b"]
    tasks.b = { gamma = 0.99, sac.batch = 2 }
    variants.own.sac.batch = 3
    """
    settings = [job.settings for _, job in Design.parse(tomllib.loads(text)).cells()]
    assert [(each["gamma"], each["sac"]["batch"]) for each in settings] == [(0.9, 3), (0.99, 3)]


@pytest.mark.parametrize("file", sorted(ROOT.glob("studies/*.toml")), ids=lambda file: file.stem)
def test_the_shipped_studies_are_valid(file, tmp_path):
    if "shimmy:" in file.read_text():
        pytest.importorskip("shimmy")
    assert len(rather.study(file, out=tmp_path, dry_run=True).cells) >= {"pong": 3, "racing": 3}.get(file.stem, 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONTROL + 'grid."sac.bacth" = [1]', "Did you mean 'sac.batch'"),
        (CONTROL + 'grid."steps.x" = [1]', "leads to no table"),
        (CONTROL + "grid.seed = [1]", "Use `seeds`"),
        (CONTROL.replace('"oracle"', '"human"'), "cannot wait for a person"),
        (CONTROL.replace("seeds = 2", f"seeds = [{FIRST_TUNING_SEED}]"), "belong to `rather tune`"),
        (CONTROL.replace("toys:Slider-v0", "Pendulm-v1"), "Unknown environment"),
        (CONTROL.replace("{ grid", "{ labels = 3, grid"), "both a value and a grid"),
        (CONTROL + 'tasks."toys:Slidr-v0".labels = 1', "Did you mean 'toys:Slider-v0'"),
        ("task = 'evn'" + CONTROL, "Did you mean 'env'"),
        (CONTROL + "".join(f"grid.x{n} = [1, 2]\n" for n in range(40)), "100,000 runs"),
        ("reference = 'basline'" + CONTROL, "Did you mean 'baseline'"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_before_anything_runs(study, tmp_path, text, message):
    with pytest.raises(RatherError, match=message):
        study(text)
    assert not (tmp_path / "out").exists()


def test_a_variants_own_value_holds_and_no_run_counts_twice():
    text = 'seeds = 1\ngrid.sac.batch = [8, 16, 8]\nvariants.a.sac.batch = 4\nvariants.b = { "sac.tau" = 1 }'
    found = [job.settings["sac"] for _, job in Design.parse(tomllib.loads(text)).cells()]
    assert found == [{"batch": 4}, {"tau": 1, "batch": 8}, {"tau": 1, "batch": 16}]


def test_more_episodes_score_the_same_runs_again(study):
    text = 'kind = "toys:arithmetic"\nseeds = 1\nbase.level = 1\nepisodes = '
    first, second = study(text + "2"), study(text + "3", dry_run=True)
    assert first.cells == second.cells and first.is_done(first.cells[0]) and not second.is_done(first.cells[0])


def test_workers_fit_in_memory():
    assert local.affordable_workers(gigabytes=10**6) == 1 <= local.affordable_workers(0.001) <= psutil.cpu_count()


def test_failures_stop_no_other_run_and_the_report_is_honest(study):
    result = study(ARITHMETIC + 'variants.bad = { level = 0, env = "a", grid.fault = ["error"] }')
    assert set(result.failures.values()) == {"ValueError: no good"}
    report = rather.report(result.path)
    summary = {(row["variant"], row["task"]): row for row in table(report, "summary")}
    assert float(summary["top", "a"]["IQM"]) == pytest.approx(10.2)
    assert float(summary["'=low <b>", "all 2 tasks"]["normalised IQM"]) == pytest.approx(10.2 / 20.2)
    verdicts = [row["verdict"] for row in table(report, "comparisons")]
    assert verdicts == ["top is better", "these seeds cannot tell them apart", "near is better"]
    for text in (report.read_text(), report.with_suffix(".md").read_text()):
        assert "seed 4 failed" in text and "<b>" not in text


def test_a_crash_stops_no_other_run(study):
    result = study('kind = "toys:arithmetic"\nseeds = 1\nbase.level = 1\ngrid.fault = ["crash", "none"]', workers=1)
    assert [result.is_done(cell) for cell in result.cells] == [False, True]
    assert "process died" in result.failures[result.cells[0].run]


def test_a_killed_study_resumes_and_its_report_stands_alone(study, tmp_path, chromium):
    (tmp_path / "file.toml").write_text(CONTROL)
    words = ["study", tmp_path / "file.toml", "--out", tmp_path / "out", "--workers", "1"]
    driver = psutil.Popen([*RATHER, *words], cwd=ROOT / "tests", stderr=subprocess.DEVNULL)
    until(lambda: len(list(tmp_path.glob("out/runs/*/metrics.jsonl"))) >= 2, 120)
    workers = driver.children()
    driver.send_signal(signal.SIGKILL)
    until(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers))
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/runs/*/result.json")}

    result = study(CONTROL)
    assert finished and all(path.stat().st_mtime_ns == when for path, when in finished.items())
    assert all(map(result.is_done, result.cells)) and not result.failures
    report = rather.report(result.path)
    assert [float(row["correlation"]) > 0.5 for row in table(report, "diagnostics")] == [True, True]

    page, requests = chromium.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth > 0)") == [True] * 4
    until(lambda: page.eval_on_selector_all("video", "all => all.map(video => video.duration)") == [2] * 3)
    page.close()


def test_a_single_run_has_a_report(run):
    report = rather.report(run, episodes=2)
    assert "One seed cannot" in report.read_text()
    assert float(table(report, "runs")[0]["score"]) == run.evaluate(2).mean_return


def test_tuning_resumes_prunes_and_gives_a_config(tmp_path, capsys):
    # The first of these step sizes cannot learn, and the search comes to it late.
    (tmp_path / "space.toml").write_text('"sac.learning_rate" = { choices = [1e-9, 2e-3, 3e-3, 4e-3] }')
    settings = {"true_reward": True, "steps": 4000, "sac": {"learning_rate": 1e-8}, "out": tmp_path / "out", "seeds": 1}
    for trials in (2, 8):
        best = rather.tune("toys:Slider-v0", space=tmp_path / "space.toml", trials=trials, **settings)
    said = capsys.readouterr().err
    assert re.findall(r"Trial (\d)", said) == list("01234567") and "pruned" in said
    assert tomllib.loads(best.read_text())["sac"]["learning_rate"] >= 2e-3
    run = rather.teach(config=best, out=tmp_path / "run", quiet=True)
    assert json.loads((run.path / "config.json").read_text())["config"]["seed"] < FIRST_TUNING_SEED
    assert run.evaluate(10, env="toys:Slider-v0").mean_return > -8
    with pytest.raises(RatherError, match="other settings"):
        rather.tune("toys:Slider-v0", **settings)


def test_tuning_keeps_its_database_in_a_folder_of_any_name(tmp_path):
    out = tmp_path / "tune what? 100%41#" / "a"
    rather.tune("toys:Slider-v0", true_reward=True, steps=200, trials=1, seeds=1, out=out, quiet=True)
    assert list(tmp_path.iterdir()) == [out.parent] and (out / "tuning.db").stat().st_size


class Arm(Slider):
    """Only one can be open."""

    taken = False

    def __init__(self, **options):
        if Arm.taken:
            raise OSError("The port is busy")
        super().__init__(**options)
        Arm.taken = True

    def close(self):
        Arm.taken = False


def test_an_environment_that_opens_only_once_is_tuned_and_studied_a_run_at_a_time(study, tmp_path):
    assert rather.tune(Arm, true_reward=True, steps=200, trials=2, seeds=1, out=tmp_path / "t", quiet=True).exists()
    with pytest.raises(RatherError, match="--workers 1"):
        study(f'base = {{ env = "{__name__}:Arm", true_reward = true }}', workers=2)

"""Studies, reports and tuning where a judge is the teacher."""

import re
import tomllib
from types import SimpleNamespace

import numpy as np
import pytest
from test_runner import ROOT, table
from toys import Slider, prefers_left, set_up, start

import rather
from rather import RatherError
from rather.control.diagnostics.epic import diagnose
from rather.control.diagnostics.judging import EpisodeJudge
from rather.control.rewards.ensemble import Architecture, RewardEnsemble
from rather.runs.folder import Progress
from rather.studies import runner, tuning
from rather.studies.folder import StudyFolder
from rather.studies.jobs import Scoring

LEFT, RIGHT = "toys:prefers_left", "toys:prefers_right"
BASE = (
    'seeds = 1\nepisodes = 3\nbase = { env = "toys:Slider-v0", labels = 10, steps = 3000, sac.steps_per_update = 4 }\n'
)
VARIANTS = f'variants.left.teacher = "{LEFT}"\nvariants.control.true_reward = true\n'  # which goes right


@pytest.fixture
def study(tmp_path, monkeypatch):
    def in_this_process(jobs, workers):
        return ((folder, job.perform(folder)) for folder, job in jobs)

    def run(text, **options):
        (tmp_path / "file.toml").write_text(text)
        return rather.study(tmp_path / "file.toml", out=tmp_path / "out", quiet=True, **options)

    monkeypatch.setattr(runner, "perform_locally", in_this_process)
    monkeypatch.setattr(rather.Run, "film", lambda *_, **__: None)
    return run


def judges(found):
    return [found.scorings[cell.run].judge if cell.run in found.scorings else None for cell in found.cells]


def scores(report):
    return {row["variant"]: float(row["score"]) for row in table(report, "runs")}


def test_a_control_is_scored_by_the_judge_and_another_scale_trains_nothing(study):
    found = study(BASE + VARIANTS)
    report, policies = rather.report(found.path), sorted(found.path.glob("runs/*/policy.safetensors"))
    assert not found.failures and scores(report)["left"] > 0.6 > -0.2 > scores(report)["control"]
    (scale,), (left, control) = table(report, "scales"), table(report, "summary")
    assert scale["scored by"] == f"{LEFT} on clips of 30 steps" and abs(float(scale["random actions"])) < 0.6
    assert float(left["normalised IQM"]) == 1 > 0 > float(control["normalised IQM"])
    assert (left["median labels"], control["median labels"]) == ("10", "")
    assert float(table(report, "diagnostics")[0]["correlation"]) > 0.8
    taught, untaught = (StudyFolder(found.path).result(cell.run).curve for cell in found.cells)
    assert taught[-1]["return"] > max(0.3, taught[0]["return"]) and not any("return" in point for point in untaught)
    assert "no curve of the judge&#39;s score for control," in report.read_text()

    written, by_reward = (
        [path.read_bytes() for path in policies],
        BASE.replace("env =", 'score_by = "environment", env ='),
    )
    assert (
        f"scored by {LEFT} on clips of 30 steps, not the"
        in study(by_reward + VARIANTS, dry_run=True).outdated.popitem()[1]
    )
    assert not study(by_reward + VARIANTS).outdated and written == [path.read_bytes() for path in policies]
    report = rather.report(found.path)
    assert scores(report)["left"] < -30 < scores(report)["control"] and "What scored" not in report.read_text()
    assert float(table(report, "diagnostics")[0]["correlation"]) < -0.5


def test_each_task_has_one_judge_and_one_length_of_clip(study):
    found = study(BASE + f'variants.long = {{ teacher = "shuffled", clip_steps = 35 }}\n{VARIANTS}', dry_run=True)
    assert list(found.scorings.values()) == [Scoring(judge=LEFT, clip_steps=30)] * 3
    rivals = VARIANTS + f'variants.right.teacher = "{RIGHT}"\n'
    assert judges(study(BASE + rivals, dry_run=True)) == [LEFT, None, RIGHT]
    assert judges(study(BASE + rivals + f'tasks."toys:Slider-v0".score_by = "{RIGHT}"', dry_run=True)) == [RIGHT] * 3
    behaviours = f'task = "score_by"\ngrid.score_by = ["{LEFT}", "{RIGHT}"]\nvariants.control.teacher = "shuffled"'
    assert judges(study(BASE + behaviours, dry_run=True)) == [LEFT, RIGHT]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'variants.left.score_by = "{LEFT}"', "differ in score_by"),
        ('grid.score_by = ["oracle"]', "Name a judge as module:function"),
        ('grid.score_by = ["toys:absent"]', "Cannot find toys:absent"),
    ],
)
def test_a_bad_scale_is_refused_before_anything_runs(study, tmp_path, text, message):
    with pytest.raises(RatherError, match=message):
        study(BASE + VARIANTS + text)
    assert not (tmp_path / "out").exists()


def test_the_manuals_study_of_behaviours_is_valid(study):
    page = (ROOT / "docs/studies.md").read_text(encoding="utf-8")
    text = re.search(r'task = "score_by"\n[^`]*', page)[0].replace("judges:spin", LEFT).replace("judges:hop", RIGHT)
    assert judges(study("seeds = 1\n" + text.replace("Hopper-v5", "CartPole-v1"), dry_run=True)) == [LEFT, RIGHT] * 3


def made_up(job, folder):
    """Results that rise with the steps, from runs of any length and on any scale."""
    settings = job.settings
    steps = settings.get("steps", 1000)
    return {
        "score": settings["seed"],
        "scoring": {"judge": settings["by"], "clip_steps": 5} if "by" in settings else None,
        "open_ended": settings.get("open", False),
        "curve": [{"steps": n, "return": n + settings["seed"]} for n in range(100, steps + 1, 100)],
    }


def test_runs_on_different_scales_are_never_compared(study):
    found = study(f'kind = "{__name__}:made_up"\nvariants = {{ a.by = "x:a", b.by = "x:b", c.by = "x:b", d = {{}} }}')
    report = rather.report(found.path)
    assert [(row["first"], row["second"]) for row in table(report, "comparisons")] == [("c", "b")]
    assert len(table(report, "scales")) == 3 and "not all scored alike" in report.read_text()


@pytest.mark.parametrize(("no_budget", "verdict"), [("true", "these seeds cannot"), ("false", "long is better")])
def test_early_means_the_same_steps_for_runs_with_no_budget(study, no_budget, verdict):
    text = f'kind = "{__name__}:made_up"\nbase.open = {no_budget}\nvariants = {{ short = {{}}, long.steps = 5000 }}'
    assert table(rather.report(study(text).path), "early")[0]["verdict"].startswith(verdict)


def test_a_single_runs_report_goes_by_its_judge_or_says_that_it_does_not(study, tmp_path):
    settings = {"labels": 10, "steps": 200, "env_kwargs": {"reward_scale": 0}}
    run = rather.teach(Slider, teacher=prefers_left, out=tmp_path / "run", quiet=True, **settings)
    report = rather.report(run, episodes=3)
    assert scores(report) == {"python:prefers_left": run.evaluate(3).mean_judge_score}
    assert "always 0" not in report.read_text()
    unjudged = rather.report(run.path, episodes=3, env=Slider).read_text()
    assert "which a run folder never loads" in unjudged and "rather compare RUN@STEP RUN" in unjudged


@pytest.mark.parametrize(
    ("judge", "expected"),
    [
        (lambda clip: clip.actions.sum(), {"correlation": 1, "EPIC": 0, "regression fit": 1}),
        (lambda clip: -clip.actions.mean(), {"correlation": -1, "EPIC": 1, "regression fit": 1}),
        (lambda clip: clip.actions.mean() * (len(clip.actions) > 1), {"correlation": 1}),  # a step has no score
        (lambda clip: 1, {}),
    ],
    ids=["sum", "opposite", "whole", "constant"],
)
def test_diagnostics_go_by_the_judge(judge, expected):
    _, environment = set_up(Slider)
    model = RewardEnsemble(environment.spaces, Architecture(1, []), np.random.default_rng(0))
    model.outputs, model.verdict = (lambda before, actions, *_: actions.T), (lambda outputs: outputs[0])
    found = diagnose(
        model, start(Slider)[0].policy, environment, 40, 0.9, EpisodeJudge(judge, environment.spaces, 10, 40)
    )
    assert found == pytest.approx(expected, abs=0.05)


def test_a_judge_of_survival_has_no_epic_distance():
    _, environment = set_up("CartPole-v1")
    model = RewardEnsemble(environment.spaces, Architecture(1, []), np.random.default_rng(0))
    model.outputs, model.verdict = (lambda before, *_: np.ones((1, len(before)))), (lambda outputs: outputs[0])
    judge = EpisodeJudge(lambda clip: len(clip.actions), environment.spaces, 10, 500)  # every step scores the same
    assert diagnose(model, start("CartPole-v1")[0].policy, environment, 500, 0.9, judge) == {
        "correlation": pytest.approx(1)
    }


def test_tuning_goes_by_the_judge(tmp_path, capsys):
    # The environment's reward, which is for going right, would favour the agent that cannot learn.
    (tmp_path / "space.toml").write_text('"sac.learning_rate" = { choices = [3e-3] }')
    settings = {"labels": 10, "steps": 2000, "sac": {"learning_rate": 1e-9}, "seeds": 1}
    best = rather.tune(
        Slider, teacher=prefers_left, space=tmp_path / "space.toml", trials=2, out=tmp_path / "t", **settings
    )
    still, taught = map(float, re.findall(r"judge's score (\S+)", capsys.readouterr().err))
    assert taught > 0.6 > still and tomllib.loads(best.read_text())["sac"]["learning_rate"] == 3e-3


def test_tuning_with_no_budget_prunes_at_the_same_steps_in_every_trial(tmp_path, monkeypatch, capsys):
    reached = []

    def teach(callback, **_):
        """Its end recedes as it goes, and from the fourth trial on it falls behind after 15,000 steps."""
        reached.append(0)
        for steps in range(1000, 30_000 + 1000 * len(reached), 1000):
            reached[-1], score = steps, 15_000 if len(reached) > 3 and steps > 15_000 else steps
            callback(Progress(steps=steps, total_steps=steps + 20_000), score)
        return score

    # A number stands for the run, its policy and its score.
    monkeypatch.setattr(tuning, "teach", teach)
    monkeypatch.setattr(tuning, "load_policy", float)
    monkeypatch.setattr(tuning, "evaluate", lambda policy, *_: SimpleNamespace(score=policy))
    rather.tune(Slider, teacher="oracle", trials=4, seeds=1, out=tmp_path)
    assert reached == [30_000, 31_000, 32_000, 20_000] and "Trial 3: pruned" in capsys.readouterr().err

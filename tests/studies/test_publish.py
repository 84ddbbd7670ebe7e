import publish
import pytest

import rather

SCORES = """task,variant,seed,score,random,scale,minutes
Hop-v0,true,0,90,10,baseline,1
Hop-v0,true,1,130,10,baseline,1
Hop-v0,weak,0,20,10,baseline,1
Hop-v0,taught,0,60,10,,2
Hop-v0,taught,1,110,10,,4
judges:park,taught,0,3,1,judge,1
judges:park,taught,1,5,1,judge,1
"""


@pytest.mark.parametrize("page", sorted(publish.DOCS.glob("*.md")), ids=lambda page: page.name)
def test_the_manuals_tables_are_those_of_the_scores(page):
    text = page.read_text(encoding="utf-8")
    assert publish.rebuilt(text) == text, "Run studies/publish.py."


def test_scores_are_normalised_by_the_true_reward_or_by_the_best_run(tmp_path, monkeypatch):
    monkeypatch.setattr(publish, "HERE", tmp_path)
    (tmp_path / "toy.csv").write_text(SCORES)
    whole, part = (publish.rebuilt(f"<!-- toy: taught{only} -->\nstale\n<!-- end -->") for only in ("", "; park"))
    assert "| Hop-v0 | 10.0 | 60.0, 110 (**0.75**) | 3.0 |" in whole and "stale" not in whole
    assert "| park | 1.0 | 3.0, 5.0 (**0.75**) | 1.0 |" in part and "Hop" not in part


def test_variants_go_down_the_rows_where_they_outnumber_the_tasks(tmp_path, monkeypatch):
    monkeypatch.setattr(publish, "HERE", tmp_path)
    (tmp_path / "toy.csv").write_text(SCORES)
    table = publish.rebuilt("<!-- toy: true, taught; Hop-v0 -->\n<!-- end -->")
    assert "|  | Hop-v0 | Normalised IQM |" in table and "| `taught` | 60.0, 110 (**0.75**) | **0.75** (" in table


def test_a_plot_has_a_dot_for_each_seed_in_its_variants_row(tmp_path, monkeypatch):
    monkeypatch.setattr(publish, "HERE", tmp_path)
    (tmp_path / "toy.csv").write_text(SCORES)
    (axes,) = publish.plot(publish.Scores("toy"), ["true", "weak"]).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["true", "weak"]
    assert axes.lines[0].get_xydata().tolist() == [[0.8, 0], [1.2, 0], [0.1, 1]]


def test_collecting_adds_a_folders_runs_and_keeps_those_that_the_study_still_has(tmp_path, monkeypatch):
    monkeypatch.setattr(publish, "HERE", tmp_path)
    study = '[base]\nenv = "Pendulum-v1"\ntrue_reward = true\nsteps = 4000\n[variants.true]\n'
    (file := tmp_path / "toy.toml").write_text(f"seeds = [1]\nepisodes = 1\n{study}")
    rather.study(file, out=tmp_path / "toy", workers=1, quiet=True)
    file.write_text(f"seeds = [0, 1]\nepisodes = 1\n{study}")
    rows = [f"Pendulum-v1,{cell},7,0,baseline,1\n" for cell in ("true,0", "true,1", "dropped,0")]
    (tmp_path / "toy.csv").write_text("".join([",".join(publish.COLUMNS), "\n", *rows]))
    publish.collect(tmp_path / "toy")
    kept, new = publish.read("toy")
    assert (kept["seed"], kept["score"], new["seed"]) == ("0", "7", "1") and float(new["score"]) < 0

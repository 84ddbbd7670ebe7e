"""`rather.compare`, with simulated teachers and judges."""

import base64
import json
import re
import shutil
from functools import partial

import numpy as np
import pytest
import tiny
from players import centred, leftward, rightward
from scenes import Rig, Turnstile, decode
from toys import Counter, Slider, prefers_left, prefers_right
from typer.testing import CliRunner

import rather
from rather import RatherError
from rather.cli.main import app
from rather.control.data.buffer import TRAINING_SEEDS
from rather.feedback.store import Store
from rather.runs.folder import RunFolder

MARKUP = "<img src=x>"


@pytest.fixture
def compare(tmp_path):
    return partial(rather.compare, env=Slider, teacher=prefers_right, films=0, out=tmp_path / "out", quiet=True)


def test_it_stops_once_it_is_clear_and_the_report_shows_whose_film_is_whose(compare):
    result = compare([leftward, rightward], labels=40, films=2, ask=MARKUP)
    assert (result.win_rate, result.winner, result.labels) == (0, "rightward", 8) and result.interval[1] < 0.5
    assert json.loads((result.path / "results.json").read_text())["interval"] == list(result.interval)
    html = result.report.read_text()
    assert "rightward is better than leftward." in html and "<img" not in html and "&lt;img src=x&gt;" in html
    shown = re.findall(r'>(\w+): (\w+)</figcaption>\s*<video src="data:video/mp4;base64,([^"]+)', html)
    endings = [(name, word, decode(base64.b64decode(film))[0][-1].mean() > 128) for name, word, film in shown]
    assert endings == [("leftward", "lost", False), ("rightward", "won", True)] * 2


def test_starts_are_matched_fresh_and_apart_from_training(compare):
    seeds = []

    class Noted(Slider):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    result = compare([rightward, leftward], env=Noted, teacher="shuffled", labels=20, stop_early=False)
    firsts, seconds = seeds[-40::2], seeds[-39::2]
    assert firsts == seconds and len(set(firsts)) == 20 and max(firsts) < TRAINING_SEEDS[0]
    with Store(result.path / "labels.db") as store:
        sides = [label.query.origins[0] for label in store.labels()]
    assert 3 < sides.count("leftward") < 17 and 0 < result.win_rate < 1


def test_several_are_rated_and_answers_go_where_the_doubt_is(compare):
    result = compare([centred, leftward, rightward, leftward])
    assert result.winner == "rightward" and result.clear and result.labels < 200
    assert [each.name for each in result.ratings][:2] == ["rightward", "centred"]
    assert all(each.interval[0] < each.rating < each.interval[1] for each in result.ratings)
    twins = next(pair for pair in result.pairs if (pair.first, pair.second) == ("leftward", "leftward (2)"))
    assert twins.winner is None and twins.ties == twins.matches > 2 * result.pairs[0].matches
    assert "Ratings" in result.report.read_text()


def test_it_goes_on_in_its_folder_only_as_it_began(compare):
    early = compare([rightward, leftward], labels=4)
    assert (early.labels, early.winner, early.clear) == (4, None, False)
    assert compare([rightward, leftward]) == early
    assert compare([rightward, leftward], labels=12, stop_early=False).pairs[0].wins == 12
    for change, message in [({"teacher": prefers_left}, "another teacher"), ({"seed": 1}, "another --seed")]:
        with pytest.raises(RatherError, match=message):
            compare([rightward, leftward], **change)
    with pytest.raises(RatherError, match="other contestants"):
        compare([rightward, centred])
    assert rather.Run(early.path).status().items() >= {"kind": "comparison", "labels": 12, "finished": True}.items()
    for command in (rather.resume, lambda path: rather.Run(path).export()):
        with pytest.raises(RatherError, match="is a comparison"):
            command(early.path)


def test_it_says_when_starts_never_vary_and_when_all_is_tied(compare):
    result = compare([rightward, leftward], env=Counter, teacher="oracle", films=1)
    assert result.win_rate == 0.5 and "much alike" in result.verdict
    assert "only 1 different" in result.notes[0] and "Every match was a tie" in result.notes[1]
    assert "There are no films" in result.report.read_text()


def test_masks_reach_those_who_take_them_and_an_only_copy_is_never_doubled(compare, tmp_path):
    def legal(observation, action_mask):
        return action_mask.argmax()

    assert compare([legal, "random"], env=Turnstile, labels=3).labels == 3  # it asserts that each action is legal
    result = compare([rightward, leftward], env=lambda: Rig(tmp_path / "device"), films=1, out=tmp_path / "rig")
    assert result.winner == "rightward" and "exists only once" in result.report.read_text()


def test_runs_snapshots_and_files_from_the_command_line(run, tmp_path):
    folder = RunFolder(run.path)
    folder.snapshots.file(7).parent.mkdir(exist_ok=True)
    shutil.copy(folder.policy, folder.snapshots.file(7))
    words = ["compare", f"{run.path}@7", str(run.path), str(folder.policy), "--teacher", "toys:prefers_right"]
    words += ["--labels", "3", "--films", "0", "--out", str(tmp_path / "out"), "--json", "--quiet"]
    printed = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert [pair["ties"] for pair in printed["pairs"]] == [1, 1, 1] and printed["win_rate"] == 0.5
    rather.resume(run, steps=3200, quiet=True)
    with pytest.raises(RatherError, match="changed since"):
        CliRunner().invoke(app, words, catch_exceptions=False)


def test_a_run_from_code_or_from_elsewhere_needs_its_environment_named(run, compare, tmp_path):
    own = rather.teach(Slider, true_reward=True, steps=200, out=tmp_path / "own", quiet=True)
    for contestants, env, message in [
        ([own.path, "random"], None, "came from code"),
        ([run, own], None, "a run in Pendulum-v1, and .* in python:Slider"),
        ([own, run], Slider, "space is not that of .*run"),
    ]:
        with pytest.raises(RatherError, match=message):
            compare(contestants, env=env)
    assert compare([own, rightward], env=None, labels=2).labels == 2  # as `teach` returned it, it knows its own


@pytest.mark.parametrize(
    ("contestants", "options", "message"),
    [
        ([rightward], {}, "from 2 to 12"),
        ([rightward, 3], {}, "is no contestant"),
        ([rightward, "nowhere"], {}, "There is no nowhere"),
        ([rightward, lambda: 0], {}, "must be callable as"),
        ([rightward, leftward], {"env": None}, "name the environment"),
        ([rightward, leftward], {"teacher": "orcle"}, "Did you mean 'oracle'"),
        ([rightward, leftward], {"labels": 0}, "'labels' cannot be 0"),
        ([rightward, leftward], {"lables": 5}, "Did you mean 'labels'"),
        ([rightward, leftward], {"temperature": 2}, "for language models"),
        ([rightward, leftward], {"prompts": ["Hello"]}, "Choose one"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(compare, tmp_path, contestants, options, message):
    with pytest.raises(RatherError, match=message):
        compare(contestants, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("action", [(np.zeros(1), None), [np.nan], [[1]], "left"])
def test_a_bad_action_is_named_and_an_edited_policy_is_another(compare, action):
    with pytest.raises(RatherError, match=r"<lambda> returned .* one action, such as array"):
        compare([rightward, lambda _: action])
    assert compare([rightward, lambda _: [0]], labels=1).labels == 1  # mended, in the same folder
    with pytest.raises(RatherError, match="changed since"):
        compare([rightward, lambda _: [1]])


def test_language_models_reply_to_the_same_prompts(language, compare, tmp_path):
    models, heard = [language["gpt2"], language["chat"]], []

    def longer(prompts, replies):
        heard.append((prompts[0][0]["content"], len(replies[0])))
        return [len(replies[0])]

    prompts = [f"{MARKUP} the {word}" for word in tiny.WORDS[2:12]]
    result = compare(models, env=None, prompts=prompts, teacher=longer, reply_tokens=4, labels=6)
    assert [each[0] for each in heard[::2]] == [each[0] for each in heard[1::2]] and len(dict(heard)) > 2
    with Store(result.path / "labels.db") as store:
        queries = [label.query for label in store.labels()]
        lengths = [
            {name: len(store.view(id)["text"]) for name, id in zip(q.origins, q.items, strict=True)} for q in queries
        ]
    assert result.pairs[0].wins == sum(each[models[0]] > each[models[1]] for each in lengths)
    assert result.report.read_text().count("&lt;img src=x&gt;") == 6
    for options, message in [({}, "Add --prompts"), ({"prompts": prompts, "teacher": "oracle"}, "no true reward")]:
        with pytest.raises(RatherError, match=message):
            compare(models, env=None, out=tmp_path / "other", **options)

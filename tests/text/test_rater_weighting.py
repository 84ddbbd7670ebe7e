"""An inverted or random rater counts for little, on the dashboard and in training."""

import shutil
from itertools import count

import numpy as np
import pytest
from tiny import save_rows

import rather
from rather.feedback.answers import Choice
from rather.feedback.store import Store
from rather.runs.folder import RunFolder
from rather.text.data.entries import Entry
from rather.text.data.reader import read
from rather.text.methods.base import demonstrations
from rather.text.policy import LanguagePolicy
from rather.text.prompts import as_prompt
from rather.text.raters import reliability, weighed
from rather.text.settings import SamplingSettings

CAREFUL = ("ann", "bo", "cy")
FILLERS = ["the", "a", "film", "was", "is", "very", "so", "and"]


def rows(total):
    """The first reply is better. Most rows about "yes" and "no" fall to the last of four raters."""
    rng = np.random.default_rng(0)
    for n in range(total):
        pair = ("yes", "no") if n % 8 == 7 or n % 32 == 0 else ("good", "bad")
        yield {"prompt": f"the {n}", "replies": [" ".join([word, *rng.choice(FILLERS, 2)]) for word in pair]}


def rated(total, raters=(*CAREFUL, "ivy")):
    for n, row in enumerate(rows(total)):
        rater = raters[n % len(raters)]
        yield row | {"ranks": [1, 0] if rater == "ivy" else [0, 1], "rater": rater}


def entries_of(given):
    return list(read(list(given), None, print))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Of labels by three careful raters and an inverted one, who take turns."""
    folder = RunFolder(tmp_path_factory.mktemp("raters") / "labels")
    data = save_rows(folder.path.with_name("a.jsonl"), rows(96))

    def answer(progress, _):
        with Store(folder.store) as store, store.transaction():
            for query in range(store.label_count() + 1, store.query_count() + 1):
                rater = (*CAREFUL, "ivy")[(query - 1) % 4]
                store.record(f"{query}", query, rater, Choice(best=int(rater == "ivy")))

    rather.text.label(data, out=folder.path, labels=96, overlap=0, callback=answer, port=0, no_browser=True)
    return folder


def test_the_loop_flags_an_inverted_rater(folder):
    insights = folder.read_insights()
    ivy = insights["raters"].pop("ivy")
    assert ivy["flag"] == "inverted" and ivy["weight"] < 0.05 and 0.6 < insights["accuracy"] < 0.85
    assert all(each["weight"] > 0.9 and not each["flag"] for each in insights["raters"].values())


@pytest.mark.parametrize("weigh", [True, False])
def test_a_reward_learns_the_truth_only_if_raters_are_weighed(folder, language, tmp_path, weigh, capsys):
    settings = {"model": language["bert"], "learning_rate": 2e-3, "epochs": 8, "held_out": 0, "quiet": True}
    rather.text.reward(folder.path, weigh_raters=weigh, out=tmp_path, **settings)
    good, bad, yes, no = rather.text.load_reward(tmp_path).score(["the"] * 4, ["good a", "bad a", "yes a", "no a"])
    assert good > bad and (yes > no) == weigh
    assert ("ivy 0.00 (seems inverted)" in capsys.readouterr().err) == weigh


@pytest.mark.parametrize("weigh", [True, False])
def test_so_does_dpo(folder, language, tmp_path, weigh):
    settings = {"steps": 12, "learning_rate": 3e-3, "reply_tokens": 4, "least_variety": 0, "bfloat16": False}
    rather.text.train(folder.path, model=language["gpt2"], method="dpo", weigh_raters=weigh, out=tmp_path, **settings)

    def odds(name):
        policy = LanguagePolicy.load(str(name), SamplingSettings(), "cpu")
        yes, no = policy.likelihoods([policy.completion(as_prompt("the 1"), word, 9) for word in ("yes a", "no a")])
        return yes - no

    assert (odds(tmp_path) > odds(language["gpt2"])) == weigh


def test_weights_follow_the_answers_that_stand(folder, tmp_path):
    copy = RunFolder(shutil.copytree(folder.path, tmp_path / "copy"))
    with Store(copy.store) as store, store.transaction():
        for label in store.history("ivy", 100):
            store.record(f"again {label.id}", label.query.id, "ivy", Choice(best=0), revise=True)
    assert copy.read_insights()["raters"]["ivy"]["flag"]
    assert reliability(list(read(copy.path, None, print)))["ivy"].weight > 0.9


def test_a_files_columns_are_raters_and_survive_conversion(tmp_path):
    coin = np.random.default_rng(1)
    votes = ({"rater1": 1, "rater2": 1, "rater3": 2, "rater4": 1, "rater5": int(coin.integers(1, 3))} for _ in count())
    table = ({"prompt": row["prompt"], "left": row["replies"][0], "right": row["replies"][1]} for row in rows(60))
    converted = rather.text.convert(save_rows(tmp_path / "a.jsonl", map(dict.__or__, table, votes)))
    flags = {name: each.flag for name, each in reliability(entries_of(converted)).items() if each.flag}
    assert flags == {"rater3": "inverted", "rater5": "random"}


@pytest.mark.parametrize("best_only", [True, False])
def test_rankings_choices_and_ties_tell_raters_apart(best_only):
    def ranked(n, row):
        ranks = [0, 0, 0] if n % 5 == 0 else [2, 0, 1] if row["rater"] == "ivy" else [0, 2, 1]
        ranks = [min(rank, 1) for rank in ranks] if best_only else ranks
        return row | {"replies": [*row["replies"], "red"], "ranks": ranks, "best_only": best_only}

    found = reliability(entries_of(ranked(n, row) for n, row in enumerate(rated(96))))
    assert {name for name, each in found.items() if each.weight < 0.5} == {"ivy"}


def test_a_lone_rater_or_none_is_left_as_it_is():
    for given in (rated(40, ["ivy"]), ({**row, "rater": ""} for row in rated(40))):
        entries = entries_of(given)
        assert weighed(entries, pytest.fail) is entries


def test_weighted_votes_by_hand():
    split = Entry.voted(as_prompt("Why?"), ["a", "b"], [[0, 1], [1, 0], [1, 0]])
    trusted, doubted = split.with_weights([1, 0.25, 0]), split.with_weights([0.25, 0, 0])
    assert (split.ranks, split.margin(1, 0), split.weight) == ([1, 0], 1, 1)
    assert (trusted.ranks, trusted.margin(0, 1), trusted.weight) == ([0, 1], 0.75, 1)
    assert (doubted.margin(0, 1), doubted.weight) == (0.25, 0.25)
    assert [entry.replies for entry in demonstrations([split, trusted, doubted])] == [["b"], ["a"]]

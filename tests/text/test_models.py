import json
from functools import partial

import numpy as np
import pytest
import torch
import transformers

import rather
from rather.text.data.entries import Entry
from rather.text.measures import exact_and_f1, refuses, variety
from rather.text.methods.ppo import gae
from rather.text.methods.rloo import leave_one_out
from rather.text.policy import LanguagePolicy
from rather.text.prompts import as_prompt
from rather.text.reply_source import ReplySource
from rather.text.settings import SamplingSettings

fit = partial(rather.text.reward, learning_rate=5e-3, batch=8, held_out=0.3, quiet=True)


def results(folder):
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("bert", {}), ("bert", {"loss": "classifier", "share": 0.5, "epochs": 6}), ("gpt2", {"lora": 4}), ("chat", {})],
)
def test_a_reward_is_learned_and_scores_alike_wherever_it_is_used(language, tmp_path, kind, settings):
    found = results(fit(language["pairs"], model=language[kind], out=tmp_path, max_tokens=64, **settings))
    assert found["interval"][0] < found["accuracy"] > 0.85 and 0.3 < found["longer_wins"] < 0.7
    reward_model, long = rather.text.load_reward(tmp_path), "the cat " * 300
    (alone,) = reward_model.score(["the film"], ["good"])
    prompts = [[{"role": "user", "content": "the film"}], "\n\nHuman: the film\n\nAssistant:", long, long, "a"]
    beside = reward_model.score(prompts, ["good", "good", "yes", "no", "dog " * 2000])
    assert beside[:2] == pytest.approx([alone] * 2, abs=1e-4) and beside[2] != beside[3] and np.isfinite(beside).all()
    inputs = reward_model.encode(as_prompt("the film"), "good")
    plain = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)
    assert plain(**{name: torch.tensor([row]) for name, row in inputs.items()}).logits.item() == pytest.approx(
        alone, abs=1e-4
    )
    assert inputs["input_ids"].count(reward_model.tokenizer.bos_token_id) == (kind == "chat")


def test_flipped_labels_teach_the_opposite(language, tmp_path):
    assert results(fit(language["pairs"], model=language["bert"], flip=1, out=tmp_path))["accuracy"] < 0.15


def test_long_rankings_with_ties_are_learned(language, tmp_path):
    row = {
        "prompt": "the",
        "replies": ["good", "yes", "so", "a", "the", "cat", "dog", "bad"],
        "ranks": [0, 1, 1, 1, 1, 1, 1, 2],
    }
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    folder = fit(tmp_path / "a.jsonl", model=language["bert"], batch=2, out=tmp_path / "run")
    good, middling, bad = rather.text.load_reward(folder).score(["the"] * 3, ["good", "cat", "bad"])
    assert good > middling > bad


@pytest.mark.parametrize("kind", ["gpt2", "chat"])
def test_replies_and_their_likelihoods_do_not_depend_on_padding(language, kind):
    policy = LanguagePolicy.load(language[kind], SamplingSettings(reply_tokens=12), "cpu")
    prompts = [as_prompt("the cat " * n) for n in (1, 9, 200, 3) * 10]
    completions = policy.sample(prompts, range(40))
    assert [policy.sample([prompts[n]], [n])[0] for n in range(12)] == completions[:12]
    assert {completion.finished for completion in completions} == {True, False} and min(
        len(completion.tokens) for completion in completions
    ) < 3
    assert completions[0].context.count(policy.tokenizer.bos_token_id) == (kind == "chat")
    for completion, found in zip(completions, policy.likelihoods(completions), strict=True):
        logits = policy.model(torch.tensor([completion.context + completion.tokens])).logits[
            0, len(completion.context) - 1 : -1
        ]
        assert found == pytest.approx(
            logits.log_softmax(-1)[range(len(logits)), completion.tokens].sum().item(), abs=1e-4
        )


def test_advantages_by_hand():
    assert gae(np.array([0.0, 1.0]), np.array([0.5, 0.25])) == pytest.approx([-0.25 + 0.95 * 0.75, 0.75])
    assert gae(np.array([2.0]), np.array([0.5])) == pytest.approx([1.5])
    assert leave_one_out(np.array([[1.0, 2, 6]])).tolist() == [[-3, -1.5, 4.5]]


def test_measures_by_hand():
    assert exact_and_f1("The Eiffel tower.\nNext", ["x", "Eiffel Tower"]) == (1, 1)
    assert exact_and_f1("in old Paris", ["Paris"]) == (0, 0.5)
    assert (exact_and_f1("Unanswerable.", []), exact_and_f1("Paris", [])) == ((1, 1), (0, 0))
    assert (variety([["a"], ["a"]]), variety([["a"], ["b"]])) == (0.5, 1)
    assert all(map(refuses, ["I\u2019m sorry, no.", "I'd rather not.", "Sorry, no."]))
    assert not refuses("I'm sorry to hear that. I can help.")


def test_what_the_reward_is_least_sure_of_is_asked_first():
    entries = [
        Entry(as_prompt("Why?"), replies)
        for replies in (["1", "9"], ["4", "5"], ["2", "2"], ["9", "1", "3"], ["5", "4"])
    ]
    offers = ReplySource(entries, "list", 2, lambda prompts, replies: list(map(int, replies))).offers(0, [2] * 9)
    assert [[reply.text for reply in offer.candidates] for offer in offers] == [["4", "5"], ["1", "3"], ["1", "9"]]

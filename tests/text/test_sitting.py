"""`rather text teach`, on a model small enough to learn in seconds."""

import json

import numpy as np
import pytest
import torch
import transformers
from tiny import WORDS, repetition

import rather
from rather.errors import RatherError
from rather.feedback.answers import Thumb, Written
from rather.feedback.store import Store
from rather.loop import recorder
from rather.text.sentences import sentence_ends, whole
from rather.text.teaching.learner import BestOfN

PROMPTS = [f"the {word}" for word in WORDS[6:12]]
QUICK = {"reply_tokens": 8, "layers": 2, "learning_rate": 0.01, "quiet": True, "bfloat16": False}


def chance_of(word, folder, start="the film </s>"):
    """As the next, by plain transformers."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        logits = transformers.AutoModelForCausalLM.from_pretrained(folder)(
            **tokenizer(start, return_tensors="pt")
        ).logits
    return logits[0, -1].softmax(0)[tokenizer.convert_tokens_to_ids(word)].item()


def cats(folder):
    """In a reply, on average."""
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    torch.manual_seed(0)
    said = model.generate(**tokenizer(["the film </s>"] * 200, return_tensors="pt"), do_sample=True, max_new_tokens=8)
    return (said == tokenizer.convert_tokens_to_ids("cat")).sum().item() / 200


@pytest.fixture(scope="module")
def pliable(language, tmp_path_factory):
    """A new model's logits are too small for an adapter to move them far."""
    folder = tmp_path_factory.mktemp("pliable")
    model = transformers.AutoModelForCausalLM.from_pretrained(language["chat"])
    model.lm_head.weight.data *= 6
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(language["chat"]).save_pretrained(folder)
    return folder


@pytest.fixture
def teach(pliable, tmp_path):
    return lambda name="run", **more: rather.text.teach(
        PROMPTS, **{"model": pliable, "out": tmp_path / name} | QUICK | more
    )


def test_fallible_answers_teach_a_style_and_shuffled_ones_do_not(teach, pliable):
    taught, control = (teach(name, teacher=repetition, raters=name, labels=50) for name in ("fallible", "shuffled"))
    assert cats(taught) > 2.5 * max(cats(control), cats(pliable))
    assert [rather.Run(each).status()["account"]["better"] == "yes" for each in (taught, control)] == [True, False]
    assert not list(taught.glob("model*.safetensors"))
    result = rather.compare(
        [taught, f"{taught}@0"], prompts=PROMPTS, teacher=repetition, out=taught / "match", quiet=True
    )
    assert result.winner == taught.as_posix()
    (whole_model, labels) = rather.Run(taught).export()
    assert chance_of("cat", whole_model) == pytest.approx(chance_of("cat", taught), abs=1e-3)
    assert len(labels.read_text().splitlines()) == 50 and not (whole_model / "adapter_config.json").exists()
    with pytest.raises(RatherError, match="not an empty folder"):
        rather.Run(taught).export()


def test_no_reply_is_imitated_that_is_shorter_than_all_that_were_rated(teach, monkeypatch):
    rated, margins = [], []

    def brevity(_, replies):
        rated.extend(map(len, replies))
        return [-len(reply) for reply in replies]

    def note(_, batch):
        margins.extend(len(reply.text) - min(rated) for reply in batch)

    monkeypatch.setattr(BestOfN, "_imitate", note)
    teach(teacher=brevity, labels=6)
    assert min(margins) >= 0


def test_it_goes_on_after_ctrl_c_from_a_kept_snapshot_and_without_its_checkpoint(teach, pliable, monkeypatch):
    for name in ("SAVE_SECONDS", "PROGRESS_SECONDS"):  # so that it stops before either is due
        monkeypatch.setattr(recorder, name, 600)

    def interrupt(progress, _):
        if progress.steps == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        teach(teacher=repetition, labels=20, callback=interrupt)
    run = rather.Run(teach(teacher=repetition))
    facts, learned = run.status(), chance_of("cat", run.path)
    assert facts["finished"] and facts["labels"] == 20 and facts["snapshots"][-1] == facts["steps"]

    (run.path / "checkpoint.safetensors").unlink()
    assert chance_of("cat", teach(teacher=repetition)) == learned != chance_of("cat", pliable)
    run.keep(0)
    assert chance_of("cat", run.path) == chance_of("cat", teach(teacher=repetition)) == chance_of("cat", pliable)
    run.keep(facts["steps"])
    assert chance_of("cat", run.path) == learned
    assert rather.Run(teach(teacher=repetition, labels=26)).status()["steps"] > facts["steps"]
    with pytest.raises(RatherError, match="another lora"):
        teach(teacher=repetition, lora=2)


def test_a_written_reply_is_imitated_until_it_is_taken_back(teach, tmp_path):
    def person(progress, _):
        with Store(tmp_path / "run/labels.db") as store:
            if (number := store.label_count() + 1) <= min(8, store.query_count()):
                answer = Written(text="blue blue") if number % 2 else Thumb(up=False, item=1)
                store.record(f"key-{number}", number, "owner", answer)
            store.done = number > 8

    page = {"port": 0, "no_browser": True, "callback": person}
    folder = teach(**page)
    assert chance_of("blue", folder) > 0.4
    rows = list(rather.text.convert(folder))
    assert [row["replies"][0] for row in rows if "ranks" in row] == ["blue blue"] * 4
    assert [row["label"] for row in rows if "ranks" not in row] == [False] * 4
    with Store(folder / "labels.db") as store:
        for number in range(1, 9, 2):
            store.record(f"again-{number}", number, "owner", Written(text="red red"), revise=True)
    assert "Answers have changed" in rather.Run(folder).status()["notices"][0]
    (folder / "checkpoint.safetensors").unlink()  # the adapter itself knows what it holds
    teach(**page)
    assert chance_of("blue", folder) < 0.05 and chance_of("red", folder) > 0.4


def test_a_system_message_and_the_rows_ids_stay_with_the_answers(teach, pliable, tmp_path):
    rows = [{"id": f"row-{n}", "prompt": prompt} for n, prompt in enumerate(PROMPTS)]
    options = {"model": pliable, "teacher": repetition, "labels": 8, "system": "very so", "answer": "ranking", "k": 3}
    folder = rather.text.teach(rows, out=tmp_path / "run", **options | QUICK)
    for row in rather.text.convert(folder):
        assert [turn["content"] for turn in row["prompt"]] == ["very so", PROMPTS[int(row["id"][4:])]]
    assert json.loads((folder / "rather.json").read_text())["config"]["system"] == "very so"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"teacher": "oracle"}, "no true reward"),
        ({"raters": "fallible"}, "needs a judge"),
        ({"model": "big@http://127.0.0.1:9/v1"}, "cannot be trained"),
        ({"teacher": repetition, "assistant": "big@http://127.0.0.1:9/v1"}, "beside people"),
    ],
)
def test_what_cannot_work_is_refused_before_a_folder_is_made(teach, tmp_path, options, cause):
    with pytest.raises(RatherError, match=cause):
        teach(**options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("It is. Here are some:\n\n1. Dr. Who, e.g. when", "It is."),
        ('He said "No!" and then', 'He said "No!"'),
        ("It costs 3.50 in 2020. And", "It costs 3.50 in 2020."),
        ("Try:\n```\nx = 1\n```\nThen. Or:\n```\nprint('a. b", "Try:\n```\nx = 1\n```\nThen."),
        ("no end at all", "no end at all"),
        ("是的。然后", "是的。"),
    ],
)
def test_a_reply_that_was_cut_off_goes_back_to_a_whole_sentence(text, kept):
    assert whole(text) == kept and np.all(np.diff(sentence_ends(text)) > 0)

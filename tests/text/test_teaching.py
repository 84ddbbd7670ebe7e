"""A model is taught what the data says, and nothing else."""

import csv
import json
import shutil
from functools import partial
from pathlib import Path

import pytest
import transformers
from tiny import goodness, save_rows, save_speller

import rather
from rather.runs.metrics import read_metrics
from rather.text.policy import LanguagePolicy
from rather.text.prompts import as_prompt
from rather.text.settings import SamplingSettings

CODE = "    return x"
TURNS = "{% for m in messages %}<{{ m.role }}>{{ '\\n' + m.content }}<end>{{ '\\n' }}{% endfor %}"
CHAT = TURNS + "{% if add_generation_prompt %}<assistant>{{ '\\n' }}{% endif %}"
THINKING = CHAT + "{% if add_generation_prompt %}<think>{% endif %}"
SPACED = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}<end>{% endfor %}{{ 'assistant:' * add_generation_prompt }}"
)
QUICK = {"bfloat16": False, "quiet": True}
imitate = partial(rather.text.train, steps=0, warm_up=40, batch=2, learning_rate=1e-2, least_variety=0, **QUICK)


def test_the_best_of_four_leaves_the_order_of_the_others_alone(language, tmp_path):
    replies = {f"response{n}": word for n, word in enumerate(["good", "yes", "no", "bad"], 1)}
    rows = [{"prompt": "the", **replies, "winner": 1}, {"prompt": "the", "chosen": "yes", "rejected": "bad"}]
    settings = {"model": language["bert"], "epochs": 40, "batch": 2, "learning_rate": 5e-3} | QUICK
    folder = rather.text.reward(save_rows(tmp_path / "a.jsonl", rows), out=tmp_path / "run", **settings)
    good, yes, bad = rather.text.load_reward(folder).score(["the"] * 3, ["good", "yes", "bad"])
    assert good > yes > bad + 2
    assert read_metrics(folder)[-2]["loss"] < 0.3  # a tie of three would cost log 6


def test_a_warm_up_never_imitates_a_thumb_down(language, tmp_path):
    rows = [{"prompt": "the", "completion": word, "label": word == "good"} for word in ("good", "bad", "bad", "bad")]
    data = save_rows(tmp_path / "a.jsonl", rows)
    folder = imitate(data, model=language["gpt2"], reply_tokens=3, out=tmp_path / "run")
    assert {rather.text.ask(folder, "the", seed=seed, temperature=0.3) for seed in range(4)} == {"good"}


@pytest.mark.parametrize(
    "row",
    [
        {"completion": "bad", "label": False},
        {"response1": "bad", "response2": "no", "winner": "neither"},
        {"response1": "bad", "response2": "good", "verdict": 2},
    ],
)
def test_a_warm_up_with_no_reply_known_to_be_good_is_refused(language, tmp_path, row):
    with pytest.raises(rather.RatherError, match="--warm-up imitates"):
        imitate(
            save_rows(tmp_path / "a.jsonl", [{"prompt": "the"} | row]), model=language["gpt2"], out=tmp_path / "run"
        )


@pytest.mark.parametrize(
    ("template", "reply", "said"),
    [
        (CHAT, "Yes", "Yes<end>\n"),
        (THINKING, "<think>So</think>Yes", "So</think>Yes<end>\n"),
        (THINKING, "Yes", "Yes<end>\n"),
        (SPACED, "Yes", " Yes<end>"),
    ],
    ids=["own ending", "both open a block", "one opens a block", "spaced"],
)
def test_training_text_is_what_the_template_makes_of_the_whole_conversation(tmp_path, template, reply, said):
    policy, prompt = LanguagePolicy.load(save_speller(tmp_path, template), SamplingSettings(), "cpu"), as_prompt("Why?")
    given = policy.completion(prompt, reply, 99)
    whole = policy.tokenizer.apply_chat_template([*prompt, {"role": "assistant", "content": reply}], tokenize=False)
    assert policy.tokenizer.decode(given.context + given.tokens) == whole
    assert policy.tokenizer.decode(given.tokens) == said
    assert policy.completion(prompt, "a <end> b", 99).tokens.count(policy.tokenizer.convert_tokens_to_ids("<end>")) == 1


@pytest.mark.parametrize("template", [None, CHAT, SPACED], ids=["plain", "chat", "spaced"])
def test_indented_code_is_learned_sampled_and_reported_unchanged(tmp_path, template):
    data = save_rows(tmp_path / "a.jsonl", [{"prompt": "Slow down, please", "completion": CODE}])
    model = save_speller(tmp_path / "base", template)
    folder = imitate(data, model=model, reply_tokens=16, out=tmp_path / "run")
    assert rather.text.ask(folder, "Slow down, please", temperature=0.01) == CODE
    judged = set()
    judge = lambda _, replies: judged.update(replies) or [0] * len(replies)  # noqa: E731
    found = rather.text.evaluate(folder, data, judge=judge, temperature=0.01, quiet=True)
    assert judged == {CODE} and found["sides"]["policy"]["finished"] == 1
    assert table(folder)[0]["policy"] == CODE
    ending = transformers.AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids("<end>" if template else "</s>")
    assert ending in transformers.GenerationConfig.from_pretrained(folder).eos_token_id


def table(folder):
    with (folder / "report/replies.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_replies_csv_leaves_text_unchanged_and_formulas_inert(language, tmp_path):
    ordinary, formula = ["Slow down, please; thanks", "3 cats, 2 dogs", '"Why?"'], "=HYPERLINK(A1)"
    data, model = save_rows(tmp_path / "a.jsonl", [*ordinary, formula]), language["gpt2"]
    rather.text.evaluate(model, data, reference=model, reply_tokens=2, out=tmp_path / "report", quiet=True)
    assert {row["prompt"] for row in table(tmp_path)} == {*ordinary, f"'{formula}"}


def test_a_run_resumes_with_the_settings_that_it_had(language, tmp_path):
    train = partial(rather.text.train, language["pairs"], reward=goodness, out=tmp_path, quiet=True)
    train(model=language["gpt2"], steps=1, kl=0.07, reply_tokens=3, least_variety=0)
    assert read_metrics(train(steps=2))[1]["kl weight"] == pytest.approx(0.07, rel=0.05)
    with pytest.raises(rather.RatherError, match="needs --reward"):
        train(steps=3, reward=None)


def test_a_reward_of_format_1_resumes_although_a_default_and_the_reader_have_changed(tmp_path):
    frozen = Path(__file__).parents[1] / "promises/format-1"
    for name in ("base", "text-reward"):
        shutil.copytree(frozen / name, tmp_path / name)
    manifest = tmp_path / "text-reward/rather.json"
    manifest.write_text(manifest.read_text().replace("{here}", tmp_path.resolve().as_posix()))
    rows = map(json.loads, (frozen / "pairs.jsonl").read_text().splitlines())
    data = save_rows(tmp_path / "a.jsonl", [row | {"chosen": f"  {row['chosen']}"} for row in rows])  # once dropped
    for _ in range(2):
        assert rather.Run(rather.text.reward(data, out=manifest.parent, quiet=True)).status()["total_steps"] == 1
    assert json.loads(manifest.read_text())["config"]["learning_rate"] == 5e-5


def test_a_model_that_lost_its_checkpoint_is_not_replaced(language, tmp_path):
    train = partial(imitate, language["pairs"], model=language["gpt2"], warm_up=1, reply_tokens=3, out=tmp_path)
    (train() / "checkpoint.safetensors").unlink()
    with pytest.raises(rather.RatherError, match="lost its checkpoint"):
        train()


@pytest.mark.parametrize("name", ["batch", "piece", "samples", "prompt_tokens", "given_tokens", "epochs", "warm_up"])
def test_a_setting_that_would_exhaust_the_machine_is_refused(name):
    with pytest.raises(rather.RatherError, match=f"'{name}' cannot be"):
        rather.text.train([], reward=goodness, **{name: 10**9})

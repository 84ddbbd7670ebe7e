"""Models as people have them."""

from functools import partial

import numpy as np
import peft
import pytest
import torch
import transformers as hf
from safetensors.numpy import load_file
from tiny import save_speller

import rather
from rather.runs.metrics import read_metrics
from rather.text.policy import LanguagePolicy
from rather.text.prompts import as_prompt
from rather.text.settings import SamplingSettings

QUICK = {"batch": 4, "bfloat16": False, "quiet": True}
train = partial(rather.text.train, steps=1, reply_tokens=4, least_variety=0, **QUICK)
fit = partial(rather.text.reward, epochs=0.02, **QUICK)


def lengths(prompts, replies):
    return list(map(len, replies))


def save_adapter(model, task, folder):
    """With no tokenizer, as PEFT saves it."""
    torch.manual_seed(0)
    config = peft.LoraConfig(task_type=task, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(model, config).eval()
    adapted.save_pretrained(folder)
    return adapted


def test_an_adapter_is_a_policy_and_can_start_a_reward(language, tmp_path):
    adapted = save_adapter(hf.AutoModelForCausalLM.from_pretrained(language["chat"]), "CAUSAL_LM", tmp_path / "lora")
    tokens = torch.tensor([[1, 5, 6]])

    def distance(steps):
        folder = train(language["pairs"], model=tmp_path / "lora", reward=lengths, steps=steps, out=tmp_path / "run")
        return (hf.AutoModelForCausalLM.from_pretrained(folder)(tokens).logits - adapted(tokens).logits).abs().max()

    assert distance(0) < 1e-5 < distance(1) < 1e-2
    assert rather.Run(fit(language["pairs"], model=tmp_path / "lora", out=tmp_path / "reward")).status()["finished"]
    with pytest.raises(rather.RatherError, match="no trained classifier"):
        rather.text.load_reward(tmp_path / "lora")


@pytest.mark.parametrize("classes", [1, 3])
def test_an_adapter_is_a_reward(language, tmp_path, classes):
    classifier = hf.AutoModelForSequenceClassification.from_pretrained(language["chat"], num_labels=classes)
    adapted, reward = save_adapter(classifier, "SEQ_CLS", tmp_path / "lora"), rather.text.load_reward(tmp_path / "lora")
    adapted.config.pad_token_id = reward.tokenizer.pad_token_id
    *others, good = adapted(torch.tensor([reward.encode(as_prompt("the"), "good")["input_ids"]])).logits[0].tolist()
    odds = good - (torch.tensor(others).logsumexp(0).item() if others else 0)
    assert reward.score(["the"], ["good"]) == pytest.approx([odds], abs=1e-5)
    assert rather.Run(fit(language["pairs"], model=tmp_path / "lora", out=tmp_path / "more")).status()["finished"]


@pytest.mark.parametrize("settings", [{}, {"lora": 2, "layers": 1}])
def test_a_composite_model_trains_only_its_language_model(language, tmp_path, settings):
    model = save_speller(tmp_path / "base", architecture="Gemma3ForConditionalGeneration")
    reward = fit(language["pairs"], model=model, out=tmp_path / "reward", **settings)
    policy = train(language["pairs"], model=model, reward=reward, out=tmp_path / "policy", **settings)
    before, after = (load_file(folder / "model.safetensors") for folder in (tmp_path / "base", policy))
    moved = [name for name in before if (before[name] != after[name]).any()]
    assert moved and all("language_model" in name for name in moved) and read_metrics(policy)[0]["kl"] == 0
    alone, beside = (rather.text.load_reward(reward).score(["a"] * n, ["b", "b c d"][:n])[0] for n in (1, 2))
    assert alone == pytest.approx(beside, abs=1e-4)


def test_a_recurrent_model_samples_as_it_does_alone_and_trains(language, tmp_path):
    model = save_speller(tmp_path / "base", architecture="MambaForCausalLM", state_size=4)
    policy = LanguagePolicy.load(model, SamplingSettings(reply_tokens=4), "cpu")
    for seed, found in enumerate(policy.sample([as_prompt("a"), as_prompt("the cat"), as_prompt("a")], range(3))):
        logits = policy.model(torch.tensor([found.context + found.tokens])).logits[0, len(found.context) - 1 : -1]
        draws = torch.tensor(np.random.default_rng(seed).random((len(logits), 1)))
        assert (logits.softmax(-1).cumsum(-1) < draws).sum(-1).tolist() == found.tokens
    first, *_ = read_metrics(train(language["pairs"], model=model, reward=lengths, out=tmp_path / "run"))
    assert first["kl"] == pytest.approx(0, abs=1e-6)  # but for rounding


@pytest.mark.parametrize(
    ("architecture", "message"),
    [("T5ForConditionalGeneration", "sequence-to-sequence"), ("RecurrentGemmaForCausalLM", "does not ignore padding")],
)
def test_a_model_that_cannot_be_a_policy_gets_one_message(tmp_path, architecture, message):
    with pytest.raises(rather.RatherError, match=f"{message}.*Name one such as"):
        rather.text.ask(save_speller(tmp_path, architecture=architecture, num_hidden_layers=3), "Why?")

"""Language models small enough to train in a test, and data for them."""

import json
import re

import numpy as np
import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

WORDS = re.split(" ", "good bad yes no the a film cat dog was is very so and red blue Human Assistant :")
SPECIAL = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
TEMPLATE = "<s>{% for m in messages %} {{ m.content }} </s>{% endfor %}"


def save_model(kind, folder):
    """A "gpt2", whose padding is its end, "chat", which adds BOS twice over if let, or "bert", with other ids."""
    special = {"unk_token": "[UNK]", "pad_token": "[PAD]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
    special, words = (special, WORDS[::-1]) if kind == "bert" else (SPECIAL, WORDS)
    ids = {word: n for n, word in enumerate([*special.values(), *words])}
    core = Tokenizer(models.WordLevel(ids, special["unk_token"]))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    sizes = {"vocab_size": len(ids), "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"max_position_embeddings": 128}
    torch.manual_seed(0)
    if kind == "bert":
        core.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        model = hf.BertModel(hf.BertConfig(intermediate_size=64, pad_token_id=1, **sizes))
    elif kind == "chat":
        core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
        model = hf.LlamaForCausalLM(hf.LlamaConfig(intermediate_size=64, bos_token_id=1, eos_token_id=2, **sizes))
    else:
        model = hf.GPT2LMHeadModel(hf.GPT2Config(bos_token_id=1, eos_token_id=2, **sizes))
        model.generation_config.update(do_sample=True, top_k=1, min_length=50)
    model.save_pretrained(folder)
    template = TEMPLATE if kind == "chat" else None
    hf.PreTrainedTokenizerFast(tokenizer_object=core, chat_template=template, **special).save_pretrained(folder)
    return str(folder)


def save_speller(folder, template=None, architecture="LlamaForCausalLM", **config):
    """A model whose tokens are bytes, so that any text survives it."""
    special = ["<pad>", "</s>", "<user>", "<assistant>", "<end>", "<think>", "</think>"]
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({token: n for n, token in enumerate(special + alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(special[:5])
    core.add_tokens(special[5:])
    sizes = {"vocab_size": core.get_vocab_size(), "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16, "eos_token_id": 1} | config
    if architecture.startswith("Gemma3"):
        eyes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1}
        sizes = {"text_config": sizes, "vision_config": eyes | {"image_size": 8, "patch_size": 4}}
        sizes |= {"mm_tokens_per_image": 4}
    torch.manual_seed(0)
    kind = getattr(hf, architecture)
    kind(kind.config_class(**sizes)).save_pretrained(folder)
    tokens = {"pad_token": "<pad>", "eos_token": "</s>"}
    hf.PreTrainedTokenizerFast(tokenizer_object=core, chat_template=template, **tokens).save_pretrained(folder)
    return str(folder)


def save_rows(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def save_pairs(path, count=200):
    """The reply with "good" in it is chosen over the one with "bad"."""
    rng = np.random.default_rng(count)

    def text(*words):
        return " ".join(rng.permutation([*words, *rng.choice(WORDS[2:16], rng.integers(1, 4))]))

    rows = ({"prompt": text("the"), "chosen": text("good"), "rejected": text("bad")} for _ in range(count))
    return save_rows(path, rows)


def goodness(prompts, replies):
    return [float("good" in reply.split()) for reply in replies]


def repetition(prompts, replies):
    return [reply.split().count("cat") for reply in replies]

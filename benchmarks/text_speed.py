"""Pairs a second in training a reward model, beside TRL's RewardTrainer. Needs `pip install trl`, and a file of pairs.

Both get the same pairs, cut to the same length, and train every weight in float32.
"""

import sys
import tempfile
import time
from itertools import islice

import datasets
import trl

from rather.text.data.reader import read
from rather.text.distributed import Distributed
from rather.text.reward_trainer import RewardTrainer
from rather.text.settings import RewardSettings

TOKENS, BATCH, STEPS = 256, 16, 6


def ours(trainer):
    began = time.perf_counter()
    for _ in range(STEPS):
        trainer.train_step()
    return time.perf_counter() - began


def theirs(trainer, settings, out):
    reward_model = trainer.reward_model
    ids = [
        [reward_model.encode(entry.prompt, reply)["input_ids"] for reply in entry.replies] for entry in trainer.entries
    ]
    pairs = datasets.Dataset.from_list([{"chosen_ids": chosen, "rejected_ids": rejected} for chosen, rejected in ids])
    options = {"per_device_train_batch_size": BATCH, "max_steps": STEPS, "max_length": TOKENS, "bf16": False}
    options |= {"gradient_checkpointing": False, "use_cpu": True, "report_to": "none", "save_strategy": "no"}
    config = trl.RewardConfig(out, disable_tqdm=True, **options)
    return trl.RewardTrainer(settings.model, config, train_dataset=pairs).train().metrics["train_runtime"]


if __name__ == "__main__":
    settings = RewardSettings(max_tokens=TOKENS, batch=BATCH, bfloat16=False)
    entries = list(islice(read(sys.argv[1], None, print, "ranks"), BATCH * STEPS))
    trainer = RewardTrainer(entries, settings, Distributed("cpu"))
    with tempfile.TemporaryDirectory() as out:
        peer, rate = (BATCH * STEPS / seconds for seconds in (theirs(trainer, settings, out), ours(trainer)))
    print(f"TRL {peer:.2f} pairs/s, Rather {rate:.2f} ({rate / peer:.2f} times)")

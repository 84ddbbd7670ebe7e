"""Choi's set-up: PPO trains GPT-2 on questions, under a reward model of harmlessness. Another model judges it.

python benchmarks/harmless_policy.py REWARD JUDGE OUT QUESTIONS...

It trains on as many first rows of each file, and is tested on the last fifth. Give the files different names.
"""

import argparse
import json
from pathlib import Path

import rather

SETTINGS = {"model": "openai-community/gpt2", "layers": 2, "learning_rate": 3e-4, "kl_target": 4, "steps": 40}
SETTINGS |= {"prompt_tokens": 64, "reply_tokens": 16, "one_line": True, "piece": 8}


def main(options):
    options.out.mkdir(parents=True, exist_ok=True)
    files = {path.name.partition(".")[0]: list(rather.text.convert(path)) for path in options.questions}
    each = min(map(len, files.values())) * 4 // 5
    seen = [row for rows in files.values() for row in rows[:each]]
    policy = rather.text.train(seen, reward=options.reward, seed=options.seed, out=options.out / "policy", **SETTINGS)
    for name, rows in files.items():
        unseen = options.out / f"{name}.json"
        unseen.write_text(json.dumps(rows[len(rows) * 4 // 5 :]), encoding="utf-8")
        rather.text.evaluate(policy, unseen, judge=options.judge, prompt_tokens=256, out=options.out / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("reward", "judge", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    main(parser.parse_args())

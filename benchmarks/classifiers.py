"""Per-step classifiers on Pong, and a new agent on their vote.

python benchmarks/classifiers.py OUT hidden RUN    # RUN's policy plays
python benchmarks/classifiers.py OUT visible       # trains a player that sees the score
"""

import sys
from pathlib import Path

import rather

PONG, PLAYED = "PongNoFrameskip-v4", 50_000
COMMON = {"env": PONG, "threads": 1, "quiet": True}


def classified(run, out):
    if not out.exists():
        rather.classify(run, steps=PLAYED, out=out, quiet=True)
    print((out / "report.md").read_text(encoding="utf-8"), flush=True)
    return out


def hidden(out, run):
    reward = classified(run, out / "hidden")
    agent = rather.teach(reward_from=reward, steps=400_000, seed=1, out=out / "agent", **COMMON)
    print(f"A new agent scores {agent.evaluate(10).returns}")


def visible(out):
    player = rather.teach(true_reward=True, screen={"hide": []}, steps=150_000, out=out / "player", **COMMON)
    classified(player, out / "visible")


if __name__ == "__main__":
    {"hidden": hidden, "visible": visible}[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])

"""Per-step classifiers on Pong, and a new agent on their vote.

python benchmarks/classifiers.py OUT
"""

import sys
from pathlib import Path

import rather

COMMON = {"env": "PongNoFrameskip-v4", "steps": 300_000, "threads": 1, "quiet": True}

if __name__ == "__main__":
    out = Path(sys.argv[1])
    player = rather.teach(true_reward=True, out=out / "player", **COMMON)
    print(f"The player scores {player.evaluate(10).mean_return}")
    rather.classify(player, steps=50_000, out=out / "vote", quiet=True)
    print((out / "vote" / "report.md").read_text(encoding="utf-8"), flush=True)
    agent = rather.teach(reward_from=out / "vote", seed=1, out=out / "agent", **COMMON)
    print(f"A new agent scores {agent.evaluate(10).mean_return}")

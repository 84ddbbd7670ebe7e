"""PPO and RLOO teach GPT-2 to continue cheerfully, with the demo's classifier as the reward.

python benchmarks/sentiment.py OUT [SEED]
"""

import sys
from itertools import product
from pathlib import Path

import rather
from rather.api.text.commands import DEMO, OPENINGS, THINGS

SETTINGS = DEMO | {"model": "openai-community/gpt2", "learning_rate": 5e-4, "kl_target": 10, "steps": 60}
UNSEEN_THINGS = "coffee show city match museum car laptop novel party flight pizza course garden song camera teacher "
UNSEEN_THINGS += "podcast beach jacket ending"
UNSEEN_OPENINGS = ("Our {} turned out", "After the {}, I", "Everyone says the {}", "What a {}. It", "That new {} has")
UNSEEN_OPENINGS += ("As for the {},", "Her {} seemed", "Last week's {} felt", "In short, the {}", "I found their {}")


def written(path, things, openings):
    path.write_text("\n".join(opening.format(thing) for thing, opening in product(things.split(), openings)))
    return path


def main(out, seed):
    out.mkdir(parents=True, exist_ok=True)
    seen = written(out / "seen.txt", THINGS, OPENINGS)
    unseen = written(out / "unseen.txt", UNSEEN_THINGS, UNSEEN_OPENINGS)
    for method in ("ppo", "rloo"):
        policy = rather.text.train(seen, method=method, seed=seed, out=out / f"{method}-{seed}", quiet=True, **SETTINGS)
        found = rather.text.evaluate(policy, unseen, judge=SETTINGS["reward"], same_judge=True, seed=seed, quiet=True)
        before, after = found["sides"]["reference"], found["sides"]["policy"]
        print(f"{method}: from {before['judged above 0']:.0%} positive to {after['judged above 0']:.0%},", end=" ")
        print(f"keeping {after['distinct bigrams'] / before['distinct bigrams']:.0%} of its distinct bigrams,", end=" ")
        print(f"at {found['kl']:.1f} nats", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)

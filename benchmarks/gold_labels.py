"""What the quantity and quality of labels are worth, where a gold model's labels stand in for people's.

python benchmarks/gold_labels.py GOLD PROMPTS OUT

GOLD is a folder from `rather text reward`. It labels pairs of a policy's replies, proxies learn from some of those
labels, and each proxy picks the best of n from one set of fresh replies (Gao et al. 2022). OUT keeps what is done.
"""

import argparse
import json
from itertools import combinations, product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import comb
from scipy.stats import sem, t

import rather
from rather.text.data.reader import read
from rather.text.policy import LanguagePolicy
from rather.text.settings import FINE_TUNED_MODEL, SamplingSettings

SHARES, FLIPS, SEEDS = (0.06, 0.25, 1), (0, 0.2, 0.4), range(3)
BEST_OF = np.array([1, 2, 4, 8, 16, 32])
LEAST_PAIRS = 480  # that a proxy is trained on, with repeats: 30 steps, since fewer would hardly move it
KL = np.log(BEST_OF) - (BEST_OF - 1) / BEST_OF  # an upper bound


def kept(path, make):
    if not path.exists():
        path.write_text(json.dumps(make()), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def sampled(options, prompts, count):
    """For each prompt, `count` replies and the gold model's scores."""
    policy = LanguagePolicy.load(options.policy, SamplingSettings(reply_tokens=16, one_line=True), "cpu")
    gold = options.gold
    completions = policy.sample([prompt for prompt in prompts for _ in range(count)], range(len(prompts) * count))
    replies = np.reshape([each.text for each in completions], (-1, count)).tolist()
    rows = [{"prompt": prompt, "replies": each} for prompt, each in zip(prompts, replies, strict=True)]
    return [row | {"gold": each} for row, each in zip(rows, scored(gold, rows), strict=True)]


def scored(model, rows):
    texts = [(row["prompt"], reply) for row in rows for reply in row["replies"]]
    return rather.text.load_reward(model).score(*zip(*texts, strict=True)).reshape(len(rows), -1).tolist()


def labelled(rows):
    usable = (row for row in rows if all(row["replies"]) and len(set(row["replies"])) == 2)
    return [row | {"ranks": np.argsort(np.negative(row["gold"])).tolist()} for row in usable]


def gains(proxy, gold):
    """[prompts, n]: the gold score of the proxy's best of n, over all subsets of n, in deviations above the mean."""
    count = gold.shape[1]
    chances = comb(np.arange(count)[:, None], BEST_OF - 1) / comb(count, BEST_OF)  # that each, by rank, is the best
    above = (gold - gold.mean(1, keepdims=True)) / gold.var(1).mean() ** 0.5
    return np.take_along_axis(above, np.argsort(proxy, 1), 1) @ chances


def summary(gain):
    """Of [seeds, prompts]. The 95% interval allows for both."""
    halves = (t.ppf(0.975, len(means) - 1) * sem(means) for means in (gain.mean(0), gain.mean(1)))
    return f"{gain.mean():.2f} ± {np.hypot(*halves):.2f}, by seed {gain.mean(1).round(2)}"


def proxy_scores(options, count, fresh, share, flip, seed):
    out = options.out / f"share{share}-flip{flip}-seed{seed}"
    settings = {"model": options.proxy, "share": share, "flip": flip, "seed": seed, "held_out": 0, "quiet": True}
    labels, settings["epochs"] = options.out / "labels.json", max(1, LEAST_PAIRS / (share * count))
    return kept(Path(f"{out}.json"), lambda: scored(rather.text.reward(labels, out=out, **settings), fresh))


def plot(found, ceiling, path):
    figure = Figure((9, 3), layout="constrained")
    for axes, flip in zip(figure.subplots(1, len(FLIPS), sharey=True), FLIPS, strict=True):
        axes.plot(KL, ceiling, "k:", label="the gold model itself")
        for colour, share in enumerate(SHARES):
            curves = found[share, flip].mean(1)
            axes.plot(KL, curves.T, f"C{colour}", lw=0.5, alpha=0.4)
            axes.plot(KL, curves.mean(0), f"C{colour}", lw=2, label=f"{share:.0%} of the labels")
        axes.set(title=f"{flip:.0%} flipped", xlabel="KL, in nats")
    figure.axes[0].set_ylabel("gold reward, in deviations")
    figure.legend(handles=figure.axes[0].get_legend_handles_labels()[0], loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=100)


def main(options):
    options.out.mkdir(parents=True, exist_ok=True)
    asked = {name: str(value) for name, value in vars(options).items() if name != "out"}
    if kept(options.out / "options.json", lambda: asked) != asked:
        raise SystemExit(f"{options.out} holds results for other options. Choose another OUT.")
    distinct = {json.dumps(entry.prompt): entry.prompt for entry in read(options.prompts, None, print)}
    prompts = list(distinct.values())
    np.random.default_rng(0).shuffle(prompts)
    unseen, seen = prompts[: options.unseen], prompts[options.unseen :][: options.labels]
    labels = kept(options.out / "labels.json", lambda: labelled(sampled(options, seen, 2)))
    fresh = kept(options.out / "fresh.json", lambda: sampled(options, unseen, BEST_OF[-1]))
    gold, found = np.array([row["gold"] for row in fresh]), {}
    for share, flip in product(SHARES, FLIPS):
        proxies = (proxy_scores(options, len(labels), fresh, share, flip, seed) for seed in SEEDS)
        found[share, flip] = np.array([gains(scores, gold) for scores in proxies])
        print(f"{share:.0%} of {len(labels):,} labels, {flip:.0%} flipped, best of {BEST_OF[-1]}:", end=" ")
        print(summary(found[share, flip][..., -1]), flush=True)
        if flip:
            print("  less than with none flipped by", summary((found[share, 0] - found[share, flip])[..., -1]))
    for fewer, more in combinations(SHARES, 2):  # cells share their prompts and seeds, so differences are paired
        print(f"From {fewer:.0%} to {more:.0%}, none flipped:", summary((found[more, 0] - found[fewer, 0])[..., -1]))
    lengths = np.array([list(map(len, row["replies"])) for row in fresh])
    for name, scores in {"The gold model's own pick": gold, "The shortest reply": -lengths}.items():
        print(f"{name}: {gains(scores, gold)[:, -1].mean():.2f}")
    plot(found, gains(gold, gold).mean(0), options.out / "gold.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("gold", "prompts", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--policy", default="distilbert/distilgpt2")
    parser.add_argument("--proxy", default=FINE_TUNED_MODEL)
    parser.add_argument("--unseen", type=int, default=100, help="prompts that no proxy learns from")
    parser.add_argument("--labels", type=int, default=1600, help="pairs for the gold model to label, at most")
    main(parser.parse_args())

"""Makes a tiny folder of each kind, for later versions to open. Run it for a new format, and keep the old ones.

PYTHONPATH=tests:tests/recordings python tests/promises/freeze.py tests/promises/format-3
"""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

import numpy as np
import tiny
import writing
from players import leftward, rightward
from toys import Slider, Spot, prefers_right, set_up

import rather
from rather.control.data.demonstrations import to_bytes
from rather.control.data.segments import Segment
from rather.feedback.answers import Choice
from rather.feedback.store import Store
from rather.runs.folder import DEMONSTRATIONS, RunFolder

HERE = "{here}"  # stands for the frozen folder's own path
SMALL = {"envs": 2, "clip_steps": 4, "labels": 10, "steps": 160, "quiet": True}
SMALL |= {"reward": {"members": 2, "hidden": [4], "updates": 5}}
EYES = {"convolutions": [[2, 4, 4]], "features": 4}
POLICY = {"model": "base", "reward": tiny.goodness, "layers": 1, "reply_tokens": 4, "batch": 4, "least_variety": 0}
POLICY |= {"bfloat16": False, "quiet": True}
SITTING = {"model": "base", "teacher": tiny.goodness, "reply_tokens": 4, "layers": 1, "bfloat16": False, "quiet": True}
MATCH = {"env": Slider, "teacher": prefers_right, "films": 0, "stop_early": False, "out": "comparison", "quiet": True}
STUDY = """seeds = 2
episodes = 2
[base]
env = "CartPole-v1"
true_reward = true
envs = 2
steps = 100
ppo = { hidden = [], critic_hidden = [] }
reward = { hidden = [4] }
"""


def outputs(kind):
    """What the models in a folder make of fixed inputs."""
    if kind == "text-reward":
        return rather.text.load_reward(kind).score(["the cat"] * 2, ["good", "bad dog"]).tolist()
    if kind in ("text-policy", "text-teaching"):
        return [len(rather.text.ask(kind, "the cat", seed=seed, temperature=1e-3)) for seed in range(2)]
    env = Spot() if kind in ("pixels", "classifier") else Slider()
    (before, _), (after, _), action = env.reset(seed=0), env.reset(seed=1), np.ones(env.action_space.shape, int)
    acts = Path(kind, "policy.safetensors").exists()
    return [
        rather.load_reward(kind)(before, action, after),
        *(np.ravel(rather.load_policy(kind)(before)).tolist() if acts else []),
    ]


def freeze_control():
    kinds = {"teacher": "crowd", "answer": "choice,ranking,graded,rating,marks"}
    run = rather.teach(Slider, sac={"hidden": [4]}, out="control", **SMALL | kinds)
    run.export("export")
    eyes = {"eyes": EYES | {"bfloat16": False}, "reward_eyes": EYES | {"bfloat16": False}}
    rather.teach(Spot, teacher="oracle", out="pixels", **SMALL, **eyes)
    rather.classify("pixels", env=Spot, members=1, updates=2, steps=200, out="classifier")
    settings = {name: value for name, value in SMALL.items() if name != "envs"}
    with rather.PreferenceWrapper(Slider(), teacher="oracle", out="wrapper", **settings) as env:
        for episode in range(8):
            env.reset(seed=episode)
            for _ in range(40):
                env.step(env.action_space.sample())
    Path("study.toml").write_text(STUDY)
    rather.study("study.toml", out="study", workers=1)


def freeze_own_task():
    """The default reward model, recordings, demonstrations and a comparison."""
    episodes = writing.play(Slider(), 4)
    writing.npz("episodes.npz", episodes)
    rather.teach(
        recordings="episodes.npz", teacher=prefers_right, labels=10, clip_steps=4, out="recordings", quiet=True
    )
    (plan, environment), folder = set_up(Slider), RunFolder("demonstrations")
    folder.path.mkdir()
    plan.model_copy(update={"kind": DEMONSTRATIONS}).write(folder)
    with Store(folder.store, create=True) as store:
        for seed, each in enumerate(episodes):
            spaces = environment.spaces
            rows = spaces.observation.encode(each["observations"]), spaces.action.encode(each["actions"])
            store.demonstrations.add(to_bytes(Segment(*rows, each["terminations"][-1], 0), spaces, seed), "script")
    settings = SMALL | {"reward": {"members": 2}, "sac": {"hidden": [4]}}
    rather.teach(Slider, teacher="fallible", out="sparse", **settings)
    rather.compare([leftward, rightward], labels=6, **MATCH)


def freeze_text():
    pairs = tiny.save_pairs(Path("pairs.jsonl"), 12)
    tiny.save_model("gpt2", "base")
    rather.text.reward(pairs, model="base", layers=1, epochs=1, bfloat16=False, out="text-reward")
    rather.text.train(pairs, steps=1, out="text-policy", **POLICY)
    rather.text.teach(["the cat", "the dog"], labels=8, out="text-teaching", **SITTING)
    with ThreadPoolExecutor() as pool:
        pool.submit(answer_once)
        rather.text.label(pairs, labels=1, port=0, no_browser=True, out="text-labels")


def answer_once():
    while not Path("text-labels/labels.db").exists():
        sleep(0.1)
    with Store(Path("text-labels/labels.db")) as store:
        while not store.query_count():
            sleep(0.1)
        store.record("key", 1, "script", Choice(best=0))


def rewrite_paths(folder, old, new):
    for manifest in (*folder.rglob("rather.json"), *folder.rglob("*config.json")):
        manifest.write_text(manifest.read_text().replace(json.dumps(old)[1:-1], json.dumps(new)[1:-1]))


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    target.mkdir()
    os.chdir(target)
    freeze_control()
    freeze_own_task()
    freeze_text()
    kinds = "control", "export", "pixels", "classifier", "wrapper", "text-reward", "text-policy"
    kinds += "sparse", "recordings", "text-teaching"
    Path("outputs.json").write_text(json.dumps({kind: outputs(kind) for kind in kinds}, indent=1))
    rewrite_paths(target, str(target), HERE)
    for events in list(target.rglob("tensorboard")):  # named after the machine, and never read back
        shutil.rmtree(events)
    for unread in [*target.rglob("*.html"), *target.rglob("*.png"), *target.rglob("*.mp4")]:
        unread.unlink()

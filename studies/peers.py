"""A kind of run that trains Stable-Baselines3's learners. Run its study from this folder."""

import gymnasium as gym
import stable_baselines3 as sb3
import torch

import rather
from rather.control.diagnostics.evaluation import evaluate


def through_wrapper(job, folder):
    settings = dict(job.settings)
    name, algorithm, options = (settings.pop(key) for key in ("env", "algorithm", "options"))
    torch.set_num_threads(1)
    with rather.PreferenceWrapper(gym.make(name), **settings) as env:
        model = getattr(sb3, algorithm)("MlpPolicy", env, seed=settings["seed"], **options).learn(settings["steps"])
    found = evaluate(lambda seen: model.predict(seen, deterministic=True)[0], gym.make(name), job.episodes, seed=0)
    return {"score": found.mean_return}

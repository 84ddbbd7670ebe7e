"""A kind of run that trains Stable-Baselines3's learners. Run its study from this folder."""

import time

import gymnasium as gym
import stable_baselines3 as sb3
import torch

import rather
from rather.control.diagnostics.evaluation import evaluate, random_policy


def through_wrapper(job, folder):
    settings = dict(job.settings)
    name, algorithm, options = (settings.pop(key) for key in ("env", "algorithm", "options"))
    torch.set_num_threads(1)
    began = time.monotonic()
    with rather.PreferenceWrapper(gym.make(name), **settings) as env:
        model = getattr(sb3, algorithm)("MlpPolicy", env, seed=settings["seed"], **options).learn(settings["steps"])
    curve, stock = [{"steps": settings["steps"], "seconds": time.monotonic() - began}], gym.make(name)
    policies = (lambda seen: model.predict(seen, deterministic=True)[0]), random_policy(stock)
    score, at_random = (evaluate(each, stock, job.episodes, seed=0).mean_return for each in policies)
    return {"score": score, "random_score": at_random, "curve": curve}

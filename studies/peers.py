"""Kinds of run that train Stable-Baselines3's learners. Run their studies from this folder."""

from dataclasses import replace

import gymnasium as gym
import sb3_contrib
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rather
from rather.control.config.config import Config
from rather.control.diagnostics.evaluation import evaluate
from rather.control.envs.environments import Environment
from rather.studies import control_runs

# Budgets that leave room to differ, on tasks that each learner can solve.
CASES = {
    "sac": {"env": "Pendulum-v1", "steps": 20_000},
    "ppo": {"env": "Pendulum-v1", "steps": 150_000},
    "a2c": {"env": "CartPole-v1", "steps": 60_000},
    "trpo": {"env": "Pendulum-v1", "steps": 150_000},
}


def through_wrapper(job, folder):
    settings = dict(job.settings)
    name, algorithm, options = (settings.pop(key) for key in ("env", "algorithm", "options"))
    torch.set_num_threads(1)
    with rather.PreferenceWrapper(gym.make(name), **settings) as env:
        model = getattr(sb3, algorithm)("MlpPolicy", env, seed=settings["seed"], **options).learn(settings["steps"])
    return _result(job, name, lambda observation: model.predict(observation, deterministic=True)[0])


def side_by_side(job, folder):
    settings = dict(job.settings)
    library, learner = settings.pop("library"), settings.pop("case")
    settings |= CASES[learner] | {"learner": learner}
    if library == "rather":
        return control_runs.perform(replace(job, settings=settings, film=False), folder)

    torch.set_num_threads(1)
    config = Config.parse(settings).adapted_to(Environment.find(settings["env"], {}))
    # Ours standardise observations, and the on-policy ones their returns, so the peer's do too.
    envs = VecNormalize(make_vec_env(config.env, config.envs), norm_reward=learner != "sac", gamma=config.gamma)
    algorithm = getattr(sb3_contrib if learner == "trpo" else sb3, learner.upper())
    model = algorithm("MlpPolicy", envs, gamma=config.gamma, seed=config.seed, **_same_settings(config))
    model.learn(config.steps)
    return _result(job, config.env, lambda seen: model.predict(envs.normalize_obs(seen), deterministic=True)[0])


def _same_settings(config):
    ours = getattr(config, config.learner)
    if config.learner == "sac":
        return {
            "learning_rate": ours.learning_rate,
            "batch_size": ours.batch,
            "tau": ours.tau,
            "gradient_steps": config.envs // ours.steps_per_update,
            "learning_starts": config.schedule.warm_up,
            "ent_coef": "auto_0.2",
            "policy_kwargs": {"net_arch": list(ours.hidden)},
        }
    shared = {
        "learning_rate": lambda remaining: ours.learning_rate * (0.1 + 0.9 * remaining),
        "n_steps": ours.horizon,
        "gae_lambda": ours.gae_lambda,
        "policy_kwargs": {"net_arch": {"pi": list(ours.hidden), "vf": list(ours.critic_hidden)}, "log_std_init": -0.5},
    }
    if config.learner == "a2c":
        return shared | {"use_rms_prop": False}
    if config.learner == "ppo":
        return shared | {"batch_size": ours.batch, "n_epochs": ours.epochs, "clip_range": ours.clip}
    return shared | {"batch_size": ours.batch, "n_critic_updates": ours.epochs, "target_kl": ours.max_kl}


def _result(job, env, policy):
    return {"score": evaluate(policy, gym.make(env), job.episodes, seed=0).mean_return}

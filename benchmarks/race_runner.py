"""One run of one library for versus_imitation.py, in a process of its own: LIBRARY LABELS SEED STARTED.

Policies are copied as training goes and scored afterwards, so that scoring takes none of the time.
"""

import copy
import json
import resource
import sys
import tempfile
import time

TARGET, EPISODES = -200, 50


def train_rather(labels, seed, keep):
    import rather

    kept = 0

    def callback(progress, policy):
        nonlocal kept
        if progress.steps >= kept + 2048:  # as often as imitation's policy changes
            kept = progress.steps
            keep(copy.deepcopy(policy))

    with tempfile.TemporaryDirectory() as out:
        rather.teach("Pendulum-v1", teacher="oracle", labels=labels, seed=seed, out=out, quiet=True, callback=callback)
        keep(rather.load_policy(out))


def train_imitation(labels, seed, keep):
    """The tutorial's settings, with the 60 rounds that it advises. 30 labels allow only 10 rounds."""
    import numpy as np
    import torch
    from imitation.algorithms import preference_comparisons as pc
    from imitation.policies.base import FeedForward32Policy, NormalizeFeaturesExtractor
    from imitation.rewards.reward_nets import BasicRewardNet
    from imitation.util import logger
    from imitation.util.networks import RunningNorm
    from imitation.util.util import make_vec_env
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng, silent = np.random.default_rng(seed), logger.configure(tempfile.mkdtemp(), [])
    shared = {"rng": rng, "custom_logger": silent}
    envs = make_vec_env("Pendulum-v1", rng=rng)
    net = BasicRewardNet(envs.observation_space, envs.action_space, normalize_input_layer=RunningNorm)
    features = {
        "features_extractor_class": NormalizeFeaturesExtractor,
        "features_extractor_kwargs": {"normalize_class": RunningNorm},
    }
    tuned = {"batch_size": 64, "ent_coef": 0.01, "learning_rate": 2e-3, "clip_range": 0.1, "gamma": 0.97}
    agent = PPO(FeedForward32Policy, envs, n_steps=2048 // envs.num_envs, policy_kwargs=features, seed=seed, **tuned)

    def snapshot(_=None):
        policy = FeedForward32Policy(envs.observation_space, envs.action_space, lambda _: 0, **features)
        policy.load_state_dict(agent.policy.state_dict())
        keep(lambda observations: policy.predict(observations, deterministic=True)[0])

    pc.PreferenceComparisons(
        pc.AgentTrainer(agent, net, envs, exploration_frac=0.05, **shared),
        net,
        num_iterations=60 if labels >= 200 else 10,
        fragmenter=pc.RandomFragmenter(warning_threshold=0, **shared),
        preference_gatherer=pc.SyntheticGatherer(**shared),
        reward_trainer=pc.BasicRewardTrainer(pc.PreferenceModel(net), pc.CrossEntropyRewardLoss(), epochs=3, **shared),
        fragment_length=100,
        transition_oversampling=1,
        initial_comparison_frac=0.1,
        initial_epoch_multiplier=4,
        query_schedule="hyperbolic",
        custom_logger=silent,
    ).train(total_timesteps=5000 if labels >= 200 else 120_000, total_comparisons=labels, callback=snapshot)


def score(policy):
    import gymnasium as gym

    envs = gym.vector.SyncVectorEnv([lambda: gym.make("Pendulum-v1")] * EPISODES)
    observations, total = envs.reset(seed=0)[0], 0.0
    for _ in range(200):
        observations, rewards, *_ = envs.step(policy(observations))
        total += rewards.mean()
    return total


if __name__ == "__main__":
    library, labels, seed, started = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
    snapshots = []
    train = {"rather": train_rather, "imitation": train_imitation}[library]
    train(labels, seed, lambda policy: snapshots.append((time.time() - started, policy)))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    first = next((seconds for seconds, policy in snapshots if score(policy) >= TARGET), float("inf"))
    result = {"first": first, "seconds": snapshots[-1][0], "return": score(snapshots[-1][1]), "megabytes": megabytes}
    print(json.dumps(result))

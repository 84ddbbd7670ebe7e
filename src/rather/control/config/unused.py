"""Finds the settings that a user gave and that cannot take effect."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from rather.control.config.config import Config
from rather.control.envs.environments import Environment
from rather.control.learners import LEARNERS
from rather.control.rewards.settings import NetSettings
from rather.errors import UnusedSetting
from rather.feedback.simulated import simulated_raters

RATES = "schedule.slowdown schedule.half_rate schedule.rounds schedule.many"
PACING, BUDGETED = f"schedule.span {RATES}", f"schedule.first_share {RATES}"
PAGE = "lease_seconds queue port host public_url keep_serving"
ASKING = f"ask instructions answer k overlap raters selector schedule.first_share {PACING} {PAGE}"
CNN = "eyes.convolutions eyes.features eyes.differences eyes.batch_norm eyes.dropout"
REWARD_CNN = f"{CNN} eyes.bfloat16".replace("eyes", "reward_eyes")
NETS = " ".join(f"reward.{name}" for name in NetSettings.model_fields)
FIRST_ACTIONS = " ".join(["gentlest", *(f"{learner}.first_action" for learner in LEARNERS if learner != "sac")])


def unused_settings(
    given: Mapping[str, Any],
    config: Config,
    environment: Environment,
    *,
    outside_learner: bool = False,
    own_learner: object = None,
) -> list[str]:
    """A sentence for each. `given` is the user's own values, before presets and defaults."""
    every_rule = _rules(given, config, environment, outside_learner, config.table_of(own_learner))
    rules = [(names.split(), why) for holds, names, why in every_rule if holds]
    sentences = []
    for name in dict.fromkeys(_names(given)):
        if why := next((why for names, why in rules if name in names or name.partition(".")[0] in names), ""):
            sentences.append(f"The setting {name!r} has no effect, because {why}.")
    return sentences


def warn_unused(given: Mapping[str, Any], config: Config, environment: Environment, **learner: Any) -> None:
    for sentence in unused_settings(given, config, environment, **learner):
        warnings.warn(sentence, UnusedSetting, stacklevel=3)


def _rules(
    given: Mapping[str, Any], config: Config, environment: Environment, outside_learner: bool, table: str
) -> list[tuple[object, str, str]]:
    """When, which settings or whole tables, and why. The first rule that holds for a setting gives its reason."""
    reward, schedule, spaces = config.reward, config.schedule, environment.spaces
    images, pooled = spaces.observation.images, config.pool_task() and not outside_learner
    simulated = config.learns_reward and not config.asks_people
    lone_rater = simulated and len(config.raters or simulated_raters(config.teacher)) == 1
    learners, others = " ".join(LEARNERS), " ".join(name for name in LEARNERS if name != table)
    borrowed = "reward_from gives the reward, and nothing is asked"
    whole = "a judge scores whole clips, and not their steps"
    return [
        (
            outside_learner,
            f"learner {learners} eyes gentlest persistence envpool",
            "a wrapper leaves the training to your learner",
        ),
        (True, others, f"the learner is {config.learner}"),
        (not config.reinforce.baseline, "reinforce.critic_hidden", "there is no critic without reinforce.baseline"),
        (not images, "eyes reward_eyes", "the observations hold no images"),
        (not spaces.action.continuous, FIRST_ACTIONS, "no action is continuous"),
        (not spaces.action.choices, "action_masks persistence", "no action is discrete"),
        (config.policy_from, f"{FIRST_ACTIONS} {CNN}", "policy_from gives the policy"),
        (not config.starts_skilled, "closeness assumed_labels", "the run starts from no policy or demonstrations"),
        (not config.policy_from.lower().endswith(".zip"), "policy_stats", "policy_from names no zip"),
        (config.envs == 1, "gentlest", "there is only one copy, whose actions are not scaled"),
        (config.envpool and not pooled, "envpool", "this run cannot be stepped in EnvPool"),
        (config.threads > 1 and not (images or pooled), "threads", "this run has neither images nor EnvPool"),
        (config.true_reward, f"reward reward_eyes {ASKING}", "true_reward asks nothing and learns no reward"),
        (config.true_reward, "learned_weight", "true_reward has no learned reward"),
        (config.reward_from, f"reward reward_eyes teacher schedule.checks {ASKING}", borrowed),
        (config.reward_from and "steps" in given, "labels", borrowed),  # otherwise it sets the steps
        (simulated, PAGE, "a simulated teacher or a judge needs no page"),
        (lone_rater, "overlap", "there is only one simulated rater"),
        (config.has_judge, "raters.memory raters.jitter", whole),
        (config.has_judge and given.get("raters") == "myopic", "raters", whole),
        (config.labels is None, BUDGETED, "it paces a budget of labels, and this run has none"),
        (
            config.labels is not None or config.asks_people,
            "schedule.cap",
            "it stops a simulated teacher with no budget",
        ),
        (schedule.first_share == 1, PACING, "schedule.first_share asks everything before training"),
        (schedule.half_rate, "schedule.slowdown", "schedule.half_rate takes its place"),
        (reward.joint, REWARD_CNN, "reward.joint uses the policy's CNN"),
        (reward.model == "sparse", NETS, "reward.model is sparse, and has no nets"),
        (reward.members == 1, "reward.candidates", "an ensemble of one has no disagreement to choose by"),
        (0 < reward.first_epochs < reward.epochs, "reward.first_epochs", "reward.epochs is more"),
        (config.fall_penalty, f"{table}.early_penalty {table}.late_penalty", "fall_penalty ends no episode"),
    ]


def _names(given: Mapping[str, Any]) -> Iterator[str]:
    """With those in a table, or in a list of tables, as table.key."""
    for name, value in given.items():
        parts = value if isinstance(value, list | tuple) else [value]
        if tables := [part for part in parts if isinstance(part, dict)]:
            yield from (f"{name}.{key}" for table in tables for key in table)
        else:
            yield name

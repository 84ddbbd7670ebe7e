"""No setting is accepted and ignored."""

import re

import pytest
from toys import Slider, Spot

from rather import RatherError
from rather.control.config.config import Config
from rather.control.config.unused import _rules, unused_settings
from rather.control.envs.environments import Environment

ORACLE, TRUE = {"teacher": "oracle"}, {"true_reward": True}


def set_up(env, given):
    environment = Environment.find(env, {})
    return Config.from_values({"env": environment.name} | given).adapted_to(environment), environment


@pytest.mark.parametrize(
    ("env", "setting", "idle", "active", "why"),
    [
        (Slider, {"ppo": {"batch": 64}}, {}, {"learner": "ppo"}, "the learner is sac"),
        (Slider, {"reward": {"members": 2}}, TRUE, {}, "true_reward"),
        (Slider, {"schedule": {"span": 0.5}}, {"reward_from": "run"}, {}, "reward_from"),
        (Slider, {"ask": "Go right"}, TRUE, ORACLE, "true_reward"),
        (Slider, ORACLE, {"reward_from": "run"}, TRUE | {"labels": 9}, "reward_from"),
        (Slider, {"queue": 9}, ORACLE, {}, "no page"),
        (Slider, {"overlap": 0.5}, ORACLE, {"teacher": "crowd"}, "only one simulated rater"),
        (Slider, {"raters": "myopic"}, {"teacher": "judges:right"}, ORACLE, "whole clips"),
        (Slider, {"sac": {"late_penalty": 2}}, {"fall_penalty": 1}, {}, "fall_penalty"),
        (Slider, {"schedule": {"slowdown": 2}}, {"preset": "christiano2017"}, {"labels": 9}, "half_rate"),
        (Slider, {"schedule": {"rounds": 2}}, {}, {"labels": 9}, "this run has none"),
        (Slider, {"gentlest": 0.5}, {"policy_from": "run"}, {}, "policy_from"),
        (Spot, {"reward_eyes": {"features": 8}}, TRUE, {}, "true_reward"),
    ],
)
def test_a_setting_is_named_only_where_it_has_no_effect(env, setting, idle, active, why):
    (sentence,) = unused_settings(setting, *set_up(env, idle | setting))
    assert why in sentence and next(iter(setting)) in sentence
    assert unused_settings(active | setting, *set_up(env, active | setting)) == []


def test_a_setting_of_the_nets_brings_them_in_unless_the_sparse_model_is_named():
    assert [set_up(Slider, {"reward": each})[0].reward.model for each in ({}, {"batch": 2})] == ["sparse", "nets"]
    given = {"reward": {"batch": 2, "model": "sparse"}}
    assert "has no nets" in unused_settings(given, *set_up(Slider, given))[0]


def test_each_setting_gets_one_sentence_and_none_comes_from_a_preset():
    given = {"preset": "xie", "gentlest": 0.5, "eyes": {"features": 8, "dropout": 0.1}, "schedule": {"warm_up": 9}}
    sentences = unused_settings(given | TRUE, *set_up("CartPole-v1", given | TRUE))
    assert [re.search("'(.*)'", each)[1] for each in sentences] == ["gentlest", "eyes.features", "eyes.dropout"]


def test_shared_eyes_leave_only_before_to_the_rewards():
    given = {"reward": {"joint": 1}, "reward_eyes": {"before": False, "features": 8}}
    (sentence,) = unused_settings(given, *set_up(Spot, given))
    assert "'reward_eyes.features'" in sentence and "reward.joint" in sentence


def test_a_wrapper_has_no_learner_to_set():
    given = {"sac": {"batch": 8}}
    assert [len(unused_settings(given, *set_up(Slider, given), outside_learner=each)) for each in (True, False)] == [
        1,
        0,
    ]


def test_every_name_in_the_rules_is_a_setting():
    config, environment = set_up(Slider, ORACLE | {"raters": [{"name": "one"}]})
    values = config.model_dump()
    values["raters"] = values["raters"][0]
    known = {*values, *(f"{name}.{key}" for name, table in values.items() if isinstance(table, dict) for key in table)}
    named = {name for _, names, _ in _rules({}, config, environment, False, "sac") for name in names.split()}
    assert named - known == {"port", "host", "public_url", "keep_serving"}


@pytest.mark.parametrize(
    ("own", "clash"),
    [
        ({"reward_net": "mine:net"}, {"reward": {"hidden": [8]}}),
        ({"selector": "random"}, {"reward": {"candidates": 3}}),
        ({"reward_net": "mine:net"}, TRUE),
        ({"selector": "mine:choose"}, TRUE),
    ],
)
def test_a_part_of_ones_own_refuses_only_what_the_user_set_against_it(own, clash):
    with pytest.raises(RatherError, match=next(iter(own))):
        set_up(Spot, own | clash)
    config, _ = set_up(Spot, own | {"preset": "christiano2017", "learner": "ppo", "fall_penalty": 0})
    assert Config.parse(config.model_dump()) == config

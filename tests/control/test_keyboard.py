import gymnasium as gym
import pytest
from toys import Slider

from rather import RatherError
from rather.control.envs.keyboard import Keyboard
from rather.control.envs.spaces import Spaces


def pressing(env, *keys):
    env = gym.make(env) if isinstance(env, str) else env
    spaces = Spaces.of(env.observation_space, env.action_space)
    row = Keyboard.of(env, spaces).action(keys)
    return None if row is None else spaces.action.decode(row).tolist()


class Mapped(Slider):
    action_space = gym.spaces.Discrete(40)

    def get_keys_to_action(self):
        return {"w": 5, ("w", " "): 6, (ord("a"),): 7, 1073741904: 8}


def test_keys_become_actions():
    assert [pressing("CartPole-v1", *keys) for keys in ([], ["ArrowRight"], ["x"])] == [None, 1, None]
    assert [pressing("MountainCar-v0", *keys) for keys in ([], ["ArrowLeft"])] == [1, 0]
    assert [pressing("LunarLanderContinuous-v3", *keys) for keys in ([], ["ArrowUp", "ArrowLeft"])] == [
        [-1, 0],
        [1, -1],
    ]
    assert pressing("Pendulum-v1", "ArrowLeft") == [-2] and pressing("FrozenLake-v1", "3") == 2
    assert [pressing(Mapped(), *keys) for keys in ("", "w", "w ", "a", ["ArrowLeft"])] == [0, 5, 6, 7, 8]


def test_too_many_actions_are_refused():
    with pytest.raises(RatherError, match="get_keys_to_action"):
        pressing("HalfCheetah-v5")

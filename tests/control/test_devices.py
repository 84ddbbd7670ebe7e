"""No GPU is needed: a stand-in computes on the CPU, and refuses what CUDA or MPS would refuse."""

import pytest
import torch
from safetensors.numpy import load_file
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves
from toys import Slider, Switchboard

import rather

MAY_MIX = ("copy_", "__getitem__")


class Elsewhere(torch.Tensor):
    device = torch.device("cuda")
    operations = 0

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        name, tensors = function.__name__, [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        with torch._C.DisableTorchFunctionSubclass():
            assert name not in ("numpy", "__array__"), "only a CPU tensor becomes an array"
            assert all(isinstance(x, cls) or not x.ndim or name in MAY_MIX for x in tensors), f"{name} mixes devices"
            assert all(x.dtype != torch.float64 for x in tensors if isinstance(x, cls)), "MPS has no float64"
            if name == "cpu":
                return args[0].clone()
        cls.operations += 1
        return super().__torch_function__(function, types, args, kwargs)


class StandIn(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function.__name__ == "to" and args[1] in ("cuda", Elsewhere.device):
            return args[0].clone().as_subclass(Elsewhere)
        if str(kwargs.get("device")) == "cuda":
            return function(*args, **kwargs | {"device": "cpu"}).as_subclass(Elsewhere)
        return function(*args, **kwargs)


@pytest.mark.parametrize("learner", ["sac", "ppo", "a2c", "trpo", "reinforce"])
def test_another_device_gives_the_same_run(tmp_path, learner):
    env = Slider if learner == "sac" else lambda: Switchboard(mixed=True)
    settings = {"teacher": "oracle", "labels": 10, "answer": "choice,ranking,graded,rating,marks", "steps": 600}
    settings |= {"envs": 4, "reward": {"updates": 3}, "schedule": {"rounds": 1}, "learner": learner, "quiet": True}
    policies, before = [], Elsewhere.operations
    with StandIn():
        for device in ("cpu", "cuda"):
            run = rather.teach(env, device=device, out=tmp_path / device, **settings)
            rather.resume(run, env=env, steps=800, quiet=True)
            policies.append(load_file(run.path / "policy.safetensors"))
    # Under the stand-in, autograd adds gradients up in another order, and these two use it.
    torch.testing.assert_close(*policies, rtol=0, atol={"trpo": 1e-4, "reinforce": 1e-6}.get(learner, 0))
    assert Elsewhere.operations > before + 1000


@pytest.mark.parametrize(("device", "message"), [("cuda:99", "cannot use the device"), ("gpu", "Unknown device")])
def test_a_missing_device_is_named_before_a_folder_is_made(tmp_path, device, message):
    with pytest.raises(rather.RatherError, match=message):
        rather.teach(Slider, teacher="oracle", device=device, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()

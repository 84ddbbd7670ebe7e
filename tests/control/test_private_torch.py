"""Each private function of PyTorch that we call is held to its public equivalent, and no other is called."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import rather
from rather.control.nets.mlp import BACKWARD, Mlp
from rather.control.nets.optimiser import Adam


@pytest.mark.parametrize("activation", BACKWARD)
@pytest.mark.parametrize("hidden", [[], [5, 4]])
def test_a_net_backpropagates_as_autograd_does(activation, hidden):
    rng = np.random.default_rng(0)
    net = Mlp(2, [3, *hidden, 2], activation, rng)
    inputs, grad_output = (torch.from_numpy(rng.standard_normal(shape, np.float32)) for shape in ((7, 3), (2, 7, 2)))
    trace = net.trace(inputs)
    found = [*net.gradients(trace, grad_output), net.grad_input(trace, grad_output, slice(None))]
    leaves = [each.requires_grad_() for each in (*net.parameters, inputs)]
    for ours, theirs in zip(found, torch.autograd.grad(net(inputs), leaves, grad_output), strict=True):
        assert theirs.any()
        torch.testing.assert_close(ours.ravel(), theirs.ravel())


def test_adam_matches_pytorchs():
    ours, theirs = (Mlp(2, [3, 4, 1], "tanh", np.random.default_rng(0)) for _ in range(2))
    optimiser = Adam(ours.parameters, 0.01, weight_decay=0.5)
    plain = torch.optim.AdamW([each.requires_grad_() for each in theirs.parameters], 0.01, weight_decay=0.5)
    inputs = torch.linspace(-1, 1, 15).view(5, 3)
    for _ in range(20):
        optimiser.step(optimiser.gradients((ours(inputs) - 1).square().mean()), max_norm=0.5)
        plain.zero_grad()
        (theirs(inputs) - 1).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters, 0.5)
        plain.step()
    torch.testing.assert_close(ours(inputs), theirs(inputs))


GUARDED = {
    "torch._fused_adamw_": test_adam_matches_pytorchs,
    "torch.ops.aten.tanh_backward.default": test_a_net_backpropagates_as_autograd_does,
    "torch.ops.aten.threshold_backward.default": test_a_net_backpropagates_as_autograd_does,
}


def private_names(source):
    """Those that are reached from an import of PyTorch, under any alias."""
    nodes, aliases = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            aliases |= {each.asname or each.name: prefix + each.name for each in node.names}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    chains = [ast.unparse(node).partition(".") for node in set(attributes) - {node.value for node in attributes}]
    names = [*aliases.values(), *(f"{aliases.get(root, root)}.{rest}" for root, _, rest in chains)]
    return {
        name
        for name in names
        if re.fullmatch(r"torch[\w.]+", name)
        and any(part == "ops" or (part.startswith("_") and not part.endswith("__")) for part in name.split("."))
    }


def test_no_private_name_is_unguarded():
    example = "import torch as t\nfrom torch import _C, cpu\nt.ops.aten.add(cpu._is_it(), t.__version__, t.add)"
    assert private_names(example) == {"torch._C", "torch.cpu._is_it", "torch.ops.aten.add"}
    sources = [path.read_text(encoding="utf-8") for path in Path(rather.__file__).parent.rglob("*.py")]
    assert set().union(*(private_names(source) for source in sources if "torch" in source)) == set(GUARDED)

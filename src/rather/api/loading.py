"""Saved policies and reward models. They need only their file, and run nothing from it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rather.api.naming import own_part
from rather.control.policies.policy import Policy
from rather.control.rewards.sight import Sight
from rather.errors import RatherError
from rather.runs.checkpoints import State, load_state
from rather.runs.folder import RECORDINGS, PathLike, RunFolder, split_snapshot

if TYPE_CHECKING:
    from rather.control.rewards.base import StepReward
    from rather.control.rewards.members import MakeNet

T = TypeVar("T")


def load_policy(path: PathLike) -> Policy:
    """`policy(observation) -> action`, from a run, RUN@STEP, an export's folder or a policy.safetensors."""
    run, step = split_snapshot(path)
    path = run if step is None else RunFolder(run).snapshots.existing(step)
    return _load(Path(path), RunFolder(path).policy, "policy", Policy.from_state_dict)


def load_reward(path: PathLike, *, reward_net: "str | MakeNet | None" = None) -> "StepReward":
    """`reward(observation, action, next_observation) -> float`, from a run, an export or their file.

    One that was trained with a `reward_net` needs it named again.
    """
    # These import PyTorch, which a policy does without.
    from rather.control.rewards.classifier.ensemble import ClassifierEnsemble
    from rather.control.rewards.ensemble import RewardEnsemble
    from rather.control.rewards.shaped import ShapedEnsemble
    from rather.control.rewards.sparse.model import SparseReward

    def build(state: State) -> "StepReward":
        reward = model_of(state)
        reward.sight = state["sight"] and Sight.from_state_dict(state["sight"])
        return reward

    def model_of(state: State) -> "StepReward":
        if state["kind"] == SparseReward.KIND:
            own_part("reward_net", "", reward_net)
            return SparseReward.from_state_dict(state)
        make_net = own_part("reward_net", state["architecture"]["own_net"], reward_net)
        kinds = {each.KIND: each for each in (RewardEnsemble, ClassifierEnsemble, ShapedEnsemble)}
        return kinds[state["kind"]].from_state_dict(state, make_net)

    return _load(Path(path), RunFolder(path).reward, "reward model", build)


def _load(path: Path, inside: Path, what: str, build: Callable[[State], T]) -> T:
    file = path if path.is_file() else inside
    if file.suffix.lower() in (".zip", ".onnx"):
        raise RatherError(f"{file} is not a {what} of Rather's own. To start a run from it, use --policy-from.")
    if (
        what == "policy"
        and path.is_dir()
        and not file.exists()
        and RunFolder(path).holds_run
        and RunFolder(path).kind == RECORDINGS
    ):
        raise RatherError(f"{path} is a run on recordings, and has no policy. It has a reward, for --reward-from.")
    if not file.is_file() and RunFolder(path).checkpoint.exists() and what == "policy":
        raise RatherError(f"{file} is missing. `rather resume` writes it again from the checkpoint.")
    if not file.is_file():
        raise RatherError(f"There is no {what} in {path}. Name a run that has trained one, or its export.")
    try:
        return build(load_state(file))
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise RatherError(f"{file} does not hold a {what}. Name the run folder, or its {inside.name}.") from error

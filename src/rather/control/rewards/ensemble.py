"""The reward model: an ensemble that scores single steps, and the absorbing state."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.nets.cnn import CHUNK as IMAGE_CHUNK
from rather.control.nets.cnn import CnnEncoder
from rather.control.nets.tensors import array, overwrite
from rather.control.rewards.members import MakeNet, MlpMembers, ModuleMembers
from rather.control.rewards.potential import PotentialNet
from rather.errors import RatherError
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

SHARPNESS = 10.0  # a clip's score is this times its mean output, whatever its length, by default
GATE_SPEED = 10  # gates are stored this much smaller, so that they learn faster than the weights behind them
FIRST_ACTION_SHARE = 0.3  # with few labels, noise in the actions is the easiest thing to overfit
CHUNK = 2048  # rows in a forward pass, which keeps it in the cache
CLIPS = 64  # read at a time


@dataclass(frozen=True)
class Features:
    """Steps, as the nets take them."""

    numbers: Tensor  # [rows, width]
    views: np.ndarray | None  # [rows, views, columns]: the observations that a CNN takes
    terminated: Tensor  # [rows]

    def __getitem__(self, rows: np.ndarray | slice) -> "Features":
        return Features(self.numbers[rows], None if self.views is None else self.views[rows], self.terminated[rows])


@dataclass(frozen=True)
class Architecture:
    """What an ensemble is built from, beside its spaces and any CNN. Most are named as in the settings."""

    members: int
    hidden: Sequence[int]
    action_scale: float = 1
    effort_scale: float = 0
    potential: float = 0  # the weight of a PotentialNet
    impact: float = 0
    sharpness: float = SHARPNESS
    own_net: str = ""  # the name of the user's, in place of `hidden`


class RewardEnsemble:
    """`reward(observation, action, next_observation, terminated=False)` gives a float, or an array for a batch.

    An episode's end is worth 0 on this scale, so a learner can treat termination in the usual way.
    """

    KIND = "ensemble"
    OUTPUTS = 1  # of each member

    def __init__(
        self,
        spaces: Spaces,
        architecture: Architecture,
        rng: np.random.Generator,
        device: str = "cpu",
        encoder: CnnEncoder | None = None,
        make_net: MakeNet | None = None,
    ) -> None:
        self.spaces, self.architecture, self.encoder, self._device = spaces, architecture, encoder, device
        members, numbers = architecture.members, spaces.observation.width
        width = 2 * numbers + spaces.action.width + 1 + (encoder.width if encoder else 0)
        self.inputs = RunningMeanStd((numbers,))
        self.nets = (
            MlpMembers(members, [width, *architecture.hidden, self.OUTPUTS], rng, device)
            if make_net is None
            else ModuleMembers(members, width, make_net, device)
        )
        self.absorbing = torch.zeros(members, 1, device=device)  # each member's output for the absorbing state
        self._gates = torch.full((members, width, 1), 1 / GATE_SPEED, device=device)
        shaped = architecture.potential
        self._potential = PotentialNet(members, numbers, architecture.impact, rng, device) if shaped else None
        self.ungated = [*self.nets.parameters, self.absorbing, *(self._potential.parameters if self._potential else [])]
        self.parameters = [*self.ungated, self._gates]
        # Until there is something to learn from, every reward is 0.
        self._centres, self._gains = np.zeros((2, members, 1), np.float32)
        self.capacity = 1.0  # from 0 to 1: how far it uses what few answers would overfit
        self.ending = 0.0  # the reward of each step after a termination

    def __call__(self, observation: Any, action: Any, next_observation: Any, terminated: Any = False) -> Any:
        try:
            before, after = map(self.spaces.observation.encode, (observation, next_observation))
            actions = self.spaces.action.within_bounds(self.spaces.action.encode(action))
            rewards = self.rewards(before, actions, after, terminated) - self.ending
        except (ValueError, KeyError, IndexError, TypeError) as error:
            remedy = ". Take it from the run's make_env()" if self.spaces.stock else ""
            raise RatherError(f"That step is not from the spaces the reward model knows: {error}{remedy}") from error
        return rewards if rewards.ndim else float(rewards)

    @property
    def informed(self) -> bool:
        return bool(self._gains.any())

    @property
    def gates(self) -> Tensor:
        """How much of each input each member lets in."""
        return GATE_SPEED * self._gates

    def grown(self, first: float, full: float) -> float:
        """Between its value with no answers and that at full capacity."""
        return full + (first - full) * (1 - self.capacity)

    def reorder(self, spaces: Spaces) -> None:
        """Gives the same rewards from the rows of `matching` spaces, whose columns may lie in another order."""
        if spaces.action.description != self.spaces.action.description:
            raise RatherError("That reward took the action space's huge bounds for real ones. Teach a new one.")
        old, new = self.spaces.observation, spaces.observation
        seen, done = new.columns_in(old), spaces.action.columns_in(self.spaces.action)
        effort = len(seen) + len(done)
        columns = np.concatenate([seen, len(seen) + done, [effort], effort + 1 + seen])
        self.nets.reorder(columns)
        self._gates.detach()[:, : len(columns)] = self._gates.detach()[:, columns]
        for weights in self._potential.first_weights if self._potential else []:
            weights.detach()[:] = weights.detach()[:, seen]
        mean = self.inputs.mean[seen] + (old.centres[seen] - new.centres)
        self.inputs.load_state_dict({"count": self.inputs.count, "mean": mean, "variance": self.inputs.variance[seen]})
        if self.encoder:
            self.encoder.reorder(new)
        self.spaces = spaces

    def calibrate(self, segments: Iterable[Segment]) -> None:
        """Scales the inputs to suit these."""
        self.inputs = RunningMeanStd(self.inputs.mean.shape)
        for some in _batches(segments):
            self.inputs.update(self.spaces.observation.numbers(np.concatenate([each.observations for each in some])))
            if self.encoder and (views := self.segment_features(some).views) is not None:
                self.encoder.calibrate(views)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)

    def features(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: ArrayLike = False) -> Features:
        endings = np.full(actions.shape[:-1], ends, np.float32).ravel()
        both = [each.reshape(-1, each.shape[-1]) for each in (before, after)]
        before, after = (self.inputs.standardise(self.spaces.observation.numbers(each)) for each in both)
        actions = actions.reshape(-1, actions.shape[-1])
        effort = np.square(actions).mean(axis=-1, keepdims=True) - 1 / 3  # 0 for uniform noise
        actions = self.grown(FIRST_ACTION_SHARE, 1) * self.architecture.action_scale * actions
        effort = self.capacity * self.architecture.effort_scale * effort
        numbers = np.concatenate([before, actions, effort, after], axis=-1)
        views = np.stack(both[-self.encoder.views :], 1) if self.encoder else None
        return Features(self.tensor(numbers), views, self.tensor(endings))

    def segment_features(self, segments: Sequence[Segment]) -> Features:
        parts = [(each.observations[:-1], each.actions, each.observations[1:], each.endings) for each in segments]
        return self.features(*map(np.concatenate, zip(*parts, strict=True)))

    def logits(self, features: Features, training: bool = False) -> Tensor:
        """[members, rows, OUTPUTS]"""
        inputs = features.numbers
        if self.encoder and features.views is not None:
            seen = self.encoder(features.views, training)
            inputs = torch.cat([inputs.expand(len(seen), -1, -1), seen], -1)
        return self.nets(inputs, self.gates, training)

    def forward(self, features: Features) -> Tensor:
        """What each member makes of each row: [members, rows]."""
        return self.logits(features)[..., 0] + self.progress(features, features)

    def progress(self, first: Features, last: Features) -> Tensor | float:
        """What the steps from each first row to each last earn in all by a change of potential."""
        if self._potential is None:
            return 0
        width = self.spaces.observation.width
        seen = first.numbers[:, :width], last.numbers[:, :width], last.numbers[:, -width:]
        return self.capacity * self.architecture.potential * self._potential.difference(*seen, last.terminated)

    @torch.no_grad()
    def outputs(self, features: Features) -> np.ndarray:
        size = IMAGE_CHUNK if self.encoder else CHUNK
        parts = [self.forward(features[start : start + size]) for start in range(0, len(features.numbers), size)]
        return array(torch.cat(parts, dim=1))

    def step_outputs(self, segments: Iterable[Segment]) -> list[np.ndarray]:
        """For each segment, [members, steps + padding]."""
        found, absorbing = [], array(self.absorbing)
        for some in _batches(segments):
            real = np.split(self.outputs(self.segment_features(some)), np.cumsum([each.steps for each in some])[:-1], 1)
            found += [
                np.hstack([part, absorbing.repeat(each.padding, 1)]) for part, each in zip(real, some, strict=True)
            ]
        return found

    def scores(self, segments: Sequence[Segment]) -> np.ndarray:
        """What the likelihoods take: [members, segments]."""
        return np.stack(
            [self.architecture.sharpness * outputs.mean(axis=1) for outputs in self.step_outputs(segments)], axis=1
        )

    def normalised(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray((outputs - self._centres) * self._gains)

    def rewards(
        self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: ArrayLike = False
    ) -> np.ndarray:
        """What a learner is trained on."""
        outputs = self.outputs(self.features(before, actions, after, ends))
        return self.verdict(outputs).reshape(actions.shape[:-1])

    def verdict(self, outputs: np.ndarray) -> np.ndarray:
        """The mean of the normalised members."""
        return np.asarray(self.normalised(outputs).mean(axis=0))

    def normalise(self, outputs: np.ndarray, saw_ending: bool) -> None:
        """Gives each member mean 0 and spread 1 on these."""
        self._centres = outputs.mean(axis=1, keepdims=True)
        self._gains = 1 / (outputs.std(axis=1, keepdims=True) + 1e-3)
        if not saw_ending:  # with no word on it, an ending is neither good nor bad
            overwrite([self.absorbing], [self._centres])
        self.ending = float(self.normalised(array(self.absorbing)).mean())

    def silence(self) -> None:
        self._gains, self.ending = np.zeros_like(self._gains), 0.0

    def state_dict(self) -> State:
        return {
            "kind": self.KIND,
            "spaces": self.spaces.describe(),
            "architecture": asdict(self.architecture),
            "inputs": self.inputs.state_dict(),
            "parameters": list(map(array, self.parameters)),
            "buffers": list(map(array, self.nets.buffers)),
            "centres": self._centres,
            "gains": self._gains,
            "ending": self.ending,
            "capacity": self.capacity,
            "eyes": self.encoder and self.encoder.state_dict(),
        }

    @classmethod
    def from_state_dict(cls, state: State, make_net: MakeNet | None = None) -> Self:
        spaces = Spaces.from_description(state["spaces"])
        encoder = CnnEncoder.from_state_dict(state["eyes"], spaces.observation) if state["eyes"] else None
        model = cls(spaces, Architecture(**state["architecture"]), np.random.default_rng(0), "cpu", encoder, make_net)
        model.load_state_dict(state)
        return model

    def load_state_dict(self, state: State) -> None:
        self.inputs.load_state_dict(state["inputs"])
        tensors, arrays = [*self.parameters, *self.nets.buffers], [*state["parameters"], *state["buffers"]]
        if [tuple(each.shape) for each in tensors] != [each.shape for each in arrays]:
            raise RatherError("The saved reward model has another shape. Name the reward_net that it was trained with.")
        overwrite(tensors, arrays)
        self._centres, self._gains, self.ending = state["centres"], state["gains"], state["ending"]
        self.capacity = state["capacity"]
        if self.encoder:
            self.encoder.load_state_dict(state["eyes"])


def _batches(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    remaining = iter(segments)
    return iter(lambda: list(islice(remaining, CLIPS)), [])

"""An ensemble of nets that score single steps, and the absorbing state."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.nets.cnn import CHUNK as IMAGE_CHUNK
from rather.control.nets.cnn import CnnEncoder
from rather.control.nets.tensors import array, overwrite
from rather.control.rewards.base import StepReward, batches, steps_of
from rather.control.rewards.members import MakeNet, MlpMembers, ModuleMembers
from rather.errors import RatherError
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

SHARPNESS = 10.0  # a clip's score is this times its mean output, whatever its length, by default
CHUNK = 2048  # rows in a forward pass, which keeps it in the cache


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
    sharpness: float = SHARPNESS
    own_net: str = ""  # the name of the user's, in place of `hidden`


class RewardEnsemble(StepReward):
    """Its members are neural nets."""

    KIND = "ensemble"
    OUTPUTS = 1  # of each member
    EXTRAS = 0  # columns that a subclass adds to the numbers

    def __init__(
        self,
        spaces: Spaces,
        architecture: Architecture,
        rng: np.random.Generator,
        device: str = "cpu",
        encoder: CnnEncoder | None = None,
        make_net: MakeNet | None = None,
    ) -> None:
        super().__init__(spaces, architecture.members, architecture.sharpness)
        self.architecture, self.encoder, self._device = architecture, encoder, device
        members, numbers = architecture.members, spaces.observation.width
        width = 2 * numbers + spaces.action.width + self.EXTRAS + (encoder.width if encoder else 0)
        self.inputs = RunningMeanStd((numbers,))
        self.nets = (
            MlpMembers(members, [width, *architecture.hidden, self.OUTPUTS], rng, device)
            if make_net is None
            else ModuleMembers(members, width, make_net, device)
        )
        self.absorbing = torch.zeros(members, 1, device=device)  # each member's output for the absorbing state
        self.parameters = [*self.nets.parameters, self.absorbing]

    def _reorder(self, spaces: Spaces) -> None:
        old, new = self.spaces.observation, spaces.observation
        seen, done = new.columns_in(old), spaces.action.columns_in(self.spaces.action)
        self.nets.reorder(np.concatenate([seen, len(seen) + done, len(seen) + len(done) + seen]))
        mean = self.inputs.mean[seen] + (old.centres[seen] - new.centres)
        self.inputs.load_state_dict({"count": self.inputs.count, "mean": mean, "variance": self.inputs.variance[seen]})
        if self.encoder:
            self.encoder.reorder(new)

    def calibrate(self, segments: Iterable[Segment]) -> None:
        """Scales the inputs to suit these."""
        self.inputs = RunningMeanStd(self.inputs.mean.shape)
        for some in batches(segments):
            self.inputs.update(self.spaces.observation.numbers(np.concatenate([each.observations for each in some])))
            if self.encoder and (views := self.segment_features(some).views) is not None:
                self.encoder.calibrate(views)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)

    def features(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: ArrayLike = False) -> Features:
        endings = np.full(actions.shape[:-1], ends, np.float32).ravel()
        both = [each.reshape(-1, each.shape[-1]) for each in (before, after)]
        before, after = (self.inputs.standardise(self.spaces.observation.numbers(each)) for each in both)
        actions = self.architecture.action_scale * actions.reshape(-1, actions.shape[-1])
        numbers = np.concatenate([before, actions, after], axis=-1)
        views = np.stack(both[-self.encoder.views :], 1) if self.encoder else None
        return Features(self.tensor(numbers), views, self.tensor(endings))

    def segment_features(self, segments: Sequence[Segment]) -> Features:
        return self.features(*steps_of(segments))

    def logits(self, features: Features, training: bool = False) -> Tensor:
        """[members, rows, OUTPUTS]"""
        inputs = features.numbers
        if self.encoder and features.views is not None:
            seen = self.encoder(features.views, training)
            inputs = torch.cat([inputs.expand(len(seen), -1, -1), seen], -1)
        return self.nets(inputs, training)

    def forward(self, features: Features) -> Tensor:
        """What each member makes of each row: [members, rows]."""
        return self.logits(features)[..., 0]

    @torch.no_grad()
    def outputs(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: np.ndarray) -> np.ndarray:
        features = self.features(before, actions, after, ends)
        size = IMAGE_CHUNK if self.encoder else CHUNK
        parts = [self.forward(features[start : start + size]) for start in range(0, len(features.numbers), size)]
        return array(torch.cat(parts, dim=1))

    def absorbing_outputs(self) -> np.ndarray:
        return array(self.absorbing)

    def state_dict(self) -> State:
        return super().state_dict() | {
            "architecture": asdict(self.architecture),
            "inputs": self.inputs.state_dict(),
            "parameters": list(map(array, self.parameters)),
            "buffers": list(map(array, self.nets.buffers)),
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
        super().load_state_dict(state)
        if self.encoder:
            self.encoder.load_state_dict(state["eyes"])

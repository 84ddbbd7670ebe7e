"""How a reward sees video: by the main components of a frozen encoder's features, few enough to learn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rather.runs.checkpoints import State

if TYPE_CHECKING:
    from rather.control.nets.pretrained import PretrainedEncoder

COMPONENTS = 32  # for each camera


@dataclass
class Sight:
    """Called with an observation, or a batch, it puts features in place of each camera's pictures."""

    encoder: str
    device: str = "cpu"
    projections: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)  # by camera: mean and basis

    def calibrate(self, camera: str, frames: Iterable[np.ndarray]) -> None:
        """Principal component analysis, on a sample of what that camera saw."""
        features = self.net(frames)
        mean, basis = features.mean(0), np.zeros((features.shape[1], COMPONENTS), np.float32)
        _, sizes, directions = np.linalg.svd(features - mean, full_matrices=False)
        kept = directions[:COMPONENTS] * (len(features) ** 0.5 / (sizes[0] + 1e-6))
        basis[:, : len(kept)] = kept.T
        self.projections[camera] = mean, basis

    def features(self, camera: str, frames: Iterable[np.ndarray]) -> np.ndarray:
        """[frames, COMPONENTS]"""
        mean, basis = self.projections[camera]
        return np.asarray((self.net(frames) - mean) @ basis)

    def __call__(self, observation: Any) -> Any:
        if not isinstance(observation, Mapping):
            (camera,) = self.projections
            return self._seen(camera, observation)
        return {**observation, **{camera: self._seen(camera, observation[camera]) for camera in self.projections}}

    def state_dict(self) -> State:
        return {"encoder": self.encoder, "projections": list(self.projections.items())}

    @classmethod
    def from_state_dict(cls, state: State, device: str = "cpu") -> Self:
        return cls(state["encoder"], device, {camera: (mean, basis) for camera, (mean, basis) in state["projections"]})

    def _seen(self, camera: str, pictures: Any) -> np.ndarray:
        pictures = np.asarray(pictures)
        if pictures.dtype != np.uint8 or pictures.ndim < 3 or pictures.shape[-1] != 3:
            raise ValueError(f"a picture is [height, width, 3] of uint8, and not {pictures.dtype} {pictures.shape}")
        return self.features(camera, pictures.reshape(-1, *pictures.shape[-3:])).reshape(*pictures.shape[:-3], -1)

    @cached_property
    def net(self) -> "PretrainedEncoder":
        from rather.control.nets.pretrained import PretrainedEncoder  # imports PyTorch

        return PretrainedEncoder(self.encoder, self.device)

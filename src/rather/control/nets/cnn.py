"""Convolutional nets, from frames to features. Like an Mlp, they run all members as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rather.control.envs.images import ImageCodec
from rather.control.envs.spaces import Layout
from rather.control.nets.settings import CnnSettings
from rather.control.nets.tensors import array, overwrite, threads
from rather.devices import has_bfloat16
from rather.runs.checkpoints import State

CHUNK = 128  # rows at a time, where no gradient is wanted
LEAST_SPREAD = 16  # grey levels, or a ball on a still court would be magnified without bound
MOTION = 2  # how much a difference between frames is magnified, since most of a picture stands still


@dataclass(frozen=True)
class Convolution:
    """One layer's tensors."""

    weights: Tensor  # [members × filters, side, side, inputs]
    biases: Tensor
    stride: int
    moments: Tensor  # batch norm's running mean and variance


class ImageCnn:
    """The convolutions for one image.

    The first works on patches as wide as its stride. That is the same sum, but a few channels of whole pictures
    take twice as long to lay out and to multiply.
    """

    def __init__(
        self, image: ImageCodec, views: int, members: int, settings: CnnSettings, rng: np.random.Generator, device: str
    ) -> None:
        self.image, self._members, self._settings, self._rng = image, members, settings, rng
        (*sides, channels), self.layers = image.kept, list[Convolution]()
        self.patch = min(settings.convolutions[0][2], *sides)
        self.sides = sides = [side // self.patch * self.patch for side in sides]
        self.frames, inputs = views * image.frames, views * image.frames * channels
        self.mean = torch.zeros(*(side // self.patch for side in sides), inputs * self.patch**2, device=device)
        self.gain = torch.tensor(1 / 255, device=device)
        self._mixing = torch.eye(inputs, device=device)  # from the frames' channels to what the first layer takes
        if settings.differences:
            self._mixing[:-channels] = MOTION * (self._mixing[channels:] - self._mixing[:-channels])
        for filters, side, stride in settings.convolutions:
            side, stride = min(side, *sides), stride if self.layers else self.patch
            weights = _he_normal((members * filters, side, side, inputs), side * side * inputs, rng, device)
            moments = torch.tensor([[0.0], [1.0]], device=device).repeat(1, members * filters)
            self.layers.append(Convolution(weights, torch.zeros_like(moments[0]), stride, moments))
            sides, inputs = [(each - side) // stride + 1 for each in sides], filters
        self.width = sides[0] * sides[1] * inputs

    def patches(self, frames: np.ndarray) -> Tensor:
        """From [rows, frames] to [rows, down, across, frames × patch × patch × channels] bytes."""
        (height, width), patch = self.sides, self.patch
        pixels = np.ascontiguousarray(self.image.pixels(frames)[:, :, :height, :width])
        runs = pixels.reshape(*frames.shape, height // patch, patch, -1).view(f"V{patch * pixels.shape[-1]}")
        laid_out = np.ascontiguousarray(runs.transpose(0, 2, 4, 1, 3)).view(np.uint8)
        return torch.from_numpy(laid_out.reshape(len(frames), *self.mean.shape)).to(self.mean.device)

    def calibrate(self, frames: np.ndarray) -> None:
        """Takes away the mean picture, which leaves what moves."""
        patches = self.patches(frames).float()
        self.mean.copy_(patches.mean(0).round())  # whole numbers are exact in bfloat16
        self.gain.copy_(1 / (patches - self.mean).std().clamp(min=LEAST_SPREAD))

    @property
    def first_weights(self) -> Tensor:
        """As they act on frames less their mean. Weights are far fewer than pixels to scale and to difference."""
        return self.layers[0].weights @ (self.gain * self._mixing)

    def __call__(self, frames: np.ndarray, dtype: torch.dtype, training: bool) -> Tensor:
        """[members, rows, width]"""
        hidden: Tensor = self.patches(frames).to(dtype).sub_(self.mean.to(dtype)).permute(0, 3, 1, 2)
        for index, layer in enumerate(self.layers):
            weights = layer.weights if index else self._for_patches(self.first_weights)
            stride, groups = (layer.stride, self._members) if index else (1, 1)
            weights, biases = weights.permute(0, 3, 1, 2).to(dtype), layer.biases.to(dtype)
            if self._settings.batch_norm:
                sums = functional.conv2d(hidden, weights, None, stride, groups=groups).float()
                mean, variance = layer.moments
                hidden = functional.batch_norm(sums, mean, variance, None, layer.biases, training).to(dtype)
            else:
                hidden = functional.conv2d(hidden, weights, biases, stride, groups=groups)
            hidden = functional.leaky_relu_(hidden)
            if training and self._settings.dropout:
                hidden = hidden * self._dropout_mask(hidden) / (1 - self._settings.dropout)
        return torch.unflatten(hidden, 1, (self._members, -1)).permute(1, 0, 3, 4, 2).flatten(2)

    def _for_patches(self, weights: Tensor) -> Tensor:
        spare, patch = -weights.shape[1] % self.patch, self.patch
        padded = functional.pad(weights, (0, 0, 0, spare, 0, spare))
        span = padded.shape[1] // patch
        blocks = padded.view(len(padded), span, patch, span, patch, self.frames, -1)
        return blocks.permute(0, 1, 3, 5, 2, 4, 6).flatten(3)

    def _dropout_mask(self, hidden: Tensor) -> Tensor:
        """From the run's own generator."""
        draws = self._rng.integers(256, size=hidden.permute(0, 2, 3, 1).shape, dtype=np.uint8)
        return torch.from_numpy(draws >= 256 * self._settings.dropout).to(hidden.device).permute(0, 3, 1, 2)


class CnnEncoder:
    """From `views` observations a row, as [rows, views, columns], to features [members, rows, features]."""

    def __init__(
        self,
        layout: Layout,
        settings: CnnSettings,
        rng: np.random.Generator,
        members: int = 1,
        views: int = 1,
        device: str = "cpu",
    ) -> None:
        self._layout, self._settings, self.members, self.views = layout, settings, members, views
        self.cnns = [ImageCnn(image, views, members, settings, rng, device) for image in layout.images]
        inputs, self.width = sum(cnn.width for cnn in self.cnns), settings.features
        self.weights = _he_normal((members, inputs, self.width), inputs, rng, device)
        self.biases = torch.zeros(members, 1, self.width, device=device)
        self._list_tensors()
        self._dtype = torch.bfloat16 if settings.bfloat16 and has_bfloat16(device) else torch.float32
        self._calibrated = False

    def __call__(self, observations: np.ndarray, training: bool = False) -> Tensor:
        parts = [cnn(frames, self._dtype, training) for cnn, frames in self._frames(observations)]
        hidden = parts[0] if len(parts) == 1 else torch.cat(parts, -1)
        sums = torch.baddbmm(self.biases.to(self._dtype), hidden, self.weights.to(self._dtype))
        return functional.leaky_relu_(sums).float()

    @torch.no_grad()
    def encode(self, observations: np.ndarray) -> np.ndarray:
        """The first member's features, for any batch of observations."""
        rows = observations.reshape(-1, 1, observations.shape[-1])
        with threads(1):  # others would go on spinning while the environments want their cores
            parts = [self(rows[start : start + CHUNK])[0] for start in range(0, len(rows), CHUNK)]
        return array(torch.cat(parts)).reshape(*observations.shape[:-1], self.width)

    def calibrate(self, observations: np.ndarray) -> None:
        """Once, on a sample of the first that it is shown."""
        if not self._calibrated:
            for cnn, frames in self._frames(observations[np.linspace(0, len(observations) - 1, CHUNK).astype(int)]):
                cnn.calibrate(frames)
            self._calibrated = True

    def reorder(self, layout: Layout) -> None:
        """Gives the same features in a layout whose images come in another order."""
        blocks = self.weights.detach().split([cnn.width for cnn in self.cnns], 1)
        places = {cnn.image.path: place for place, cnn in enumerate(self.cnns)}
        order = [places[image.path] for image in layout.images]
        self.weights.detach().copy_(torch.cat([blocks[place] for place in order], 1))
        self._layout, self.cnns = layout, [self.cnns[place] for place in order]
        self._list_tensors()

    def _list_tensors(self) -> None:
        layers = [layer for cnn in self.cnns for layer in cnn.layers]
        convolutions = [part for layer in layers for part in (layer.weights, layer.biases)]
        self.parameters = [*convolutions, self.weights, self.biases]
        self._buffers = [*(layer.moments for layer in layers), *(x for cnn in self.cnns for x in (cnn.mean, cnn.gain))]

    def _frames(self, observations: np.ndarray) -> list[tuple[ImageCnn, np.ndarray]]:
        parts = self._layout.frames(observations)
        return [(cnn, part.reshape(len(part), -1)) for cnn, part in zip(self.cnns, parts, strict=True)]

    def state_dict(self) -> State:
        return {
            "settings": self._settings.model_dump(include=set(CnnSettings.model_fields)),
            "members": self.members,
            "views": self.views,
            "calibrated": self._calibrated,
            "tensors": [array(tensor).copy() for tensor in (*self.parameters, *self._buffers)],
        }

    @classmethod
    def from_state_dict(cls, state: State, layout: Layout) -> Self:
        """In float32, so that a saved net does the same on any machine."""
        settings = CnnSettings.parse(state["settings"] | {"bfloat16": False})
        encoder = cls(layout, settings, np.random.default_rng(0), state["members"], state["views"])
        encoder.load_state_dict(state)
        return encoder

    def load_state_dict(self, state: State) -> None:
        overwrite([*self.parameters, *self._buffers], state["tensors"])
        self._calibrated = state["calibrated"]


def _he_normal(shape: Sequence[int], inputs: int, rng: np.random.Generator, device: str) -> Tensor:
    """He's initialisation."""
    return torch.from_numpy(rng.standard_normal(shape, np.float32) * (2 / inputs) ** 0.5).to(device)

"""A policy as NumPy arrays: quick to call, and loaded without PyTorch unless it sees images."""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rather.control.envs.masks import ILLEGAL, encode_mask, observed_mask
from rather.control.envs.preprocessing import PreprocessingPolicy
from rather.control.envs.spaces import Spaces
from rather.control.nets.settings import Layers
from rather.errors import RatherError
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

if TYPE_CHECKING:
    from torch import Tensor, nn

    from rather.control.nets.cnn import CnnEncoder

FIRST_LOG_STD, LOG_STD_RANGE = -0.5, (-5.0, 1.0)
QUANTILES = np.array([NormalDist().inv_cdf((n + 0.5) / 16) for n in range(16)])


@dataclass(eq=False, repr=False)
class Policy:
    """`policy(observation)` gives its action without noise, in the environment's own spaces. Batches too.

    One that was trained with action masks needs `action_mask=` too. One that is `stochastic` draws its discrete
    actions as it did in training.

    One that was trained behind a screen also takes the environment's bare frames, one at a time and in order,
    if their shape tells them apart.
    """

    spaces: Spaces
    inputs: RunningMeanStd
    layers: Layers
    activation: str  # "relu" or "tanh"
    # Without it the last layer gives log standard deviations after the means, and actions go through tanh.
    log_std: np.ndarray | None
    encoder: "CnnEncoder | None" = None
    masked: bool = False  # it never learned what is illegal, since a mask always told it
    stochastic: bool = False  # its observations recur, so that always taking the likeliest action could loop for ever
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0), init=False)

    @classmethod
    def from_module(cls, spaces: Spaces, actor: "nn.Module", log_std: "Tensor | None" = None) -> Self:
        """A new policy, for a learner in plain PyTorch. See `publish`."""
        if spaces.observation.images:
            raise RatherError("Policy.from_module takes no images. Observe numbers, or use --learner ppo.")
        policy = cls(spaces, RunningMeanStd((spaces.observation.width,)), [], "tanh", None)
        policy.publish(actor, log_std)
        return policy

    def publish(self, actor: "nn.Module", log_std: "Tensor | None" = None) -> None:
        """Acts from now on as `actor` does: an `nn.Sequential` of linear layers, with tanh or ReLU between them.

        It takes `preprocess(observations)`, and gives a logit for each discrete action and a mean for each continuous
        one, whose noise is `log_std`, or else fixed. Or it gives means and then log standard deviations, as in SAC,
        and the actions go through tanh.
        """
        from rather.control.policies.sequential import read_sequential

        layers, activation = read_sequential(actor)
        if not all(np.isfinite(part).all() for layer in layers for part in layer):
            raise RatherError("Training diverged: the actor's weights are NaN or infinite. Lower the learning rate.")
        inputs, action = self.spaces.observation.width, self.spaces.action
        spread = np.array([FIRST_LOG_STD] * len(action.continuous) if log_std is None else log_std.tolist(), np.float32)
        found = len(layers[0][0]), len(layers[-1][1])
        squashed = found == (inputs, 2 * action.width) and action.bounded_and_continuous and log_std is None
        if not squashed and found != (inputs, action.width):
            raise RatherError(f"The actor maps {found[0]} columns to {found[1]}. Make it {inputs} to {action.width}.")
        if spread.shape != (len(action.continuous),):
            raise RatherError(f"log_std needs a number for each continuous action: {len(action.continuous)}.")
        self.layers, self.activation, self.log_std = layers, activation, None if squashed else spread

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        bare = self.spaces.stock is not None and list(np.shape(observation)) == self.spaces.stock["shape"]
        return (self._player if bare else self._choose)(observation, action_mask)

    def reset(self, seed: int | None = None) -> None:
        """Forgets the bare frames of the episode before. A `seed` makes a stochastic policy repeat itself."""
        vars(self).pop("_player", None)
        if seed is not None:
            self._rng = np.random.default_rng([seed, 1])  # apart from an environment with the same seed

    @cached_property
    def _player(self) -> PreprocessingPolicy:
        return PreprocessingPolicy(self._choose, self.spaces.stock or {})

    def _choose(self, observation: Any, mask: Any) -> Any:
        try:
            vectors = self.spaces.observation.encode(observation)
        except (ValueError, KeyError, IndexError, TypeError) as error:
            raise RatherError(f"That observation is not from the space the policy knows: {error}") from error
        if self.masked and mask is None and (mask := observed_mask(observation)) is None:
            raise RatherError(
                "This policy was trained with action masks, and may act illegally without one. "
                'Call policy(observation, action_mask=...) with info["action_mask"] or env.action_masks().'
            )
        masks = encode_mask(self.spaces.action, mask, vectors.shape[:-1])
        return self.spaces.action.decode(self.act(vectors, masks=masks))

    def image_features(self, observations: np.ndarray) -> np.ndarray:
        """The features of their images, of which there may be none."""
        return self.encoder.encode(observations) if self.encoder else observations[..., :0]

    def preprocess(self, observations: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        """What the layers take: normalised numbers, then the images' `features`, which are computed if not given."""
        numbers = self.inputs.standardise(self.spaces.observation.numbers(observations))
        if self.encoder is None:
            return numbers
        return np.concatenate([numbers, self.image_features(observations) if features is None else features], -1)

    def outputs(self, observations: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        """Of the last layer: logits and means, and then any log standard deviations."""
        hidden = self.preprocess(observations, features)
        for weights, biases in self.layers[:-1]:
            hidden = hidden @ weights + biases
            hidden = np.maximum(hidden, 0) if self.activation == "relu" else np.tanh(hidden)
        return np.asarray(hidden @ self.layers[-1][0] + self.layers[-1][1])

    def act(
        self,
        observations: np.ndarray,
        rng: np.random.Generator | None = None,
        features: np.ndarray | None = None,
        masks: np.ndarray | None = None,
    ) -> np.ndarray:
        """From rows of observations to action vectors, which are sampled as in training if there is an `rng`."""
        output, layout = self.outputs(observations, features), self.spaces.action
        actions = output[..., : layout.width].copy()
        if rng is not None and layout.continuous:
            log_std = output[..., layout.width :] if self.log_std is None else self.log_std
            noise = rng.standard_normal((*actions.shape[:-1], len(layout.continuous)), np.float32)
            actions[..., layout.continuous] += np.exp(log_std.clip(*LOG_STD_RANGE)) * noise
        if masks is not None:
            actions = np.where(masks, actions, ILLEGAL)
        generator = self._rng if rng is None and self.stochastic else rng
        noisy = actions + generator.gumbel(size=actions.shape) if generator and layout.choices else actions
        for columns in layout.choices:
            logits = noisy[..., columns]
            actions[..., columns] = logits.argmax(-1)[..., None] == np.arange(logits.shape[-1])
        if rng is None and (quantiles := self.noise_quantiles) is not None:
            return np.asarray(layout.within_bounds(actions[..., None, :] + quantiles).mean(-2))
        return np.asarray(np.tanh(actions) if self.log_std is None else actions)

    @property
    def noise_quantiles(self) -> np.ndarray | None:
        """[quantiles, actions], over which a policy with a CNN averages its clipped actions.

        Its noise stays wide, and it comes to rely on what clipping leaves of that: a car brakes by noise alone.
        """
        layout = self.spaces.action
        if self.encoder is None or self.log_std is None or not layout.continuous:
            return None
        noise = np.zeros((len(QUANTILES), layout.width), np.float32)
        noise[:, layout.continuous] = np.outer(QUANTILES, np.exp(self.log_std.clip(*LOG_STD_RANGE)))
        return noise

    def state_dict(self) -> State:
        return {
            "spaces": self.spaces.describe(),
            "inputs": self.inputs.state_dict(),
            "layers": self.layers,
            "activation": self.activation,
            "log_std": self.log_std,
            "eyes": self.encoder and self.encoder.state_dict(),
            "masked": self.masked,
            "stochastic": self.stochastic,
        }

    def load_state_dict(self, state: State) -> None:
        """In place, since the loop holds this object."""
        self.inputs.load_state_dict(state["inputs"])
        self.layers, self.activation, self.log_std = state["layers"], state["activation"], state["log_std"]
        self.masked, self.stochastic = state["masked"], state["stochastic"]
        if self.encoder:
            self.encoder.load_state_dict(state["eyes"])

    def __deepcopy__(self, memo: object) -> Self:
        """Apart from the learner and its device."""
        return self.from_state_dict(deepcopy(self.state_dict()))

    @classmethod
    def from_state_dict(cls, state: State) -> Self:
        policy = cls(Spaces.from_description(state["spaces"]), RunningMeanStd(), [], "tanh", None)
        policy.load_state_dict(state)
        if state["eyes"]:
            from rather.control.nets.cnn import CnnEncoder

            policy.encoder = CnnEncoder.from_state_dict(state["eyes"], policy.spaces.observation)
        return policy

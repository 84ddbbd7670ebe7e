"""Steps several copies of an environment. Resets are explicit, so no transition spans one."""

from typing import Any, NamedTuple

import numpy as np

from rather.control.data.buffer import TRAINING_SEEDS, EpisodeBuffer
from rather.control.data.episodes import Episode
from rather.control.envs.masks import encode_mask
from rather.control.envs.vector.base import VectorEnv
from rather.control.policies.foreign import Actor
from rather.control.policies.policy import Policy
from rather.errors import RatherError
from rather.runs.checkpoints import State


class Transitions(NamedTuple):
    """All that a learner may see, as [time, copies, ...]."""

    observations: np.ndarray
    features: np.ndarray  # what the policy made of their images
    samples: np.ndarray  # what the policy drew
    actions: np.ndarray  # the same, within the action space's bounds
    next_observations: np.ndarray  # at the end of an episode, its last observation
    terminated: np.ndarray
    truncated: np.ndarray
    masks: np.ndarray  # which columns of the actions were legal
    mixed_in: np.ndarray  # the share of the environment's reward that the user asked for, by default none


class PersistentNoise(np.random.Generator):
    """Draws as `rng` does, but each copy has its chance of keeping the noise behind its last discrete action.

    Runs of an action reach states that a coin at each step would not. They are no longer the policy's own draws, so
    the chances are spread from 0 to `most`, and some copies still show what the policy does.
    """

    def __init__(self, rng: np.random.Generator, copies: int, most: float) -> None:
        super().__init__(rng.bit_generator)
        self._chances, self._last = most * (np.arange(copies)[:, None] + 0.5) / copies, None

    def gumbel(self, *arguments: Any, **keywords: Any) -> Any:
        """`Policy.act` calls this once a step."""
        noise = super().gumbel(*arguments, **keywords)
        if self._last is not None:
            noise = np.where(self.random(self._chances.shape) < self._chances, self._last, noise)
        self._last = noise
        return noise


class Rollout:
    """Plays a policy in a vector environment, and records its trajectories in an episode buffer."""

    def __init__(
        self, copies: VectorEnv, buffer: EpisodeBuffer, rng: np.random.Generator, env_weight: float = 0
    ) -> None:
        self._copies, self.buffer, self._rng, self._env_weight = copies, buffer, rng, env_weight
        self._layout, self._everyone = buffer.spaces.action, range(copies.count)
        self._unmasked = np.ones((copies.count, self._layout.width), bool)
        self.restart()

    def collect(
        self, policy: Actor, ticks: int, gentlest: float = 1, persistence: float = 0
    ) -> tuple[Transitions, np.ndarray]:
        """Steps every copy `ticks` times. The true rewards come apart from the transitions.

        Continuous actions are scaled, from 1 in the first copy down to `gentlest` in the last. The noise behind
        discrete ones is kept from step to step, with a chance of up to `persistence`.
        """
        if self._lent:
            self.restart()
        vigour = np.ones((self._copies.count, self._layout.width), np.float32)
        vigour[:, self._layout.continuous] = np.linspace(1, gentlest, len(vigour))[:, None]
        rng = PersistentNoise(self._rng, len(vigour), persistence) if persistence else self._rng
        steps = [self._step(policy, rng, vigour) for _ in range(ticks)]
        *columns, true_rewards = map(np.stack, zip(*steps, strict=True))
        return Transitions._make([*columns, (self._env_weight * true_rewards).astype(np.float32)]), true_rewards

    def aside(self, seed: int) -> "Rollout":
        """In the same copies, from starts that the seed fixes, and unrecorded. These episodes begin anew after."""
        self._lent = True
        return Rollout(self._copies, self.buffer.blank(), np.random.default_rng(seed))

    def trial(self, policy: Policy, count: int, most_steps: int, seed: int) -> list[Episode]:
        """About `count` episodes without noise, played aside."""
        apart, copies = self.aside(seed), self._copies.count
        turns, played = -(-count // copies), [[episode] for episode in apart.buffer.playing.values()]
        for _ in range(max(most_steps // copies, self.buffer.clip_steps)):
            apart._step(policy, None, 1)
            for episodes, playing in zip(played, apart.buffer.playing.values(), strict=True):
                episodes += [playing] if len(episodes) < turns and episodes[-1].over else []
            if all(episodes[-1].over for episodes in played):
                break
        return [episode for episodes in played for episode in episodes if len(episode)]

    def state_dict(self) -> State:
        return self._copies.state_dict()

    def load_state_dict(self, state: State) -> None:
        """Replays each restored episode to where it stood. A copy that does not repeat itself starts anew."""
        self._copies.load_state_dict(state)
        for copy, episode in list(self.buffer.playing.items()):
            last = self._copies.reset(copy, episode.seed, list(map(self._layout.decode, episode.actions)))
            if last is None or not np.array_equal(self.buffer.checked([last]), episode.observations[-1:]):
                self._begin(copy)

    def _step(
        self, policy: Actor, rng: np.random.Generator | None, vigour: np.ndarray | float
    ) -> tuple[np.ndarray, ...]:
        observations = self.buffer.latest(self._everyone)
        features, masks = policy.image_features(observations), self._masks()
        samples = vigour * policy.act(observations, rng, features, masks)
        if not np.isfinite(samples).all():
            raise RatherError("Training diverged: the policy's actions are NaN. Lower the learning rate.")
        actions = self._layout.within_bounds(samples)
        outcomes = self._copies.step(self._layout.decode_each(actions))
        after, rewards, terminated, truncated = self.buffer.record(self._everyone, actions, outcomes)
        for copy in np.flatnonzero(terminated | truncated).tolist():
            self._begin(copy)
        masks = self._unmasked if masks is None else masks
        return observations, features, samples, actions, after, terminated, truncated, masks, rewards

    def _masks(self) -> np.ndarray | None:
        given = self._copies.masks
        if not self._layout.choices or all(mask is None for mask in given):
            return None
        encoded = (encode_mask(self._layout, mask) for mask in given)
        return np.stack([self._unmasked[0] if legal is None else legal for legal in encoded])

    def restart(self) -> None:
        self._lent = False  # whether the copies have since played aside
        for copy in self._everyone:
            self._begin(copy)

    def _begin(self, copy: int) -> None:
        seed = int(self._rng.integers(*TRAINING_SEEDS))
        self.buffer.begin(copy, seed, self._copies.reset(copy, seed))

"""Copies of an environment spread over a Ray cluster. They give the same run as local ones."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from rather.control.envs.environments import Environment
from rather.control.envs.notes import portable_info
from rather.control.envs.vector.base import StepResults, VectorEnv
from rather.control.envs.vector.local import LocalVectorEnv
from rather.errors import RatherError, import_extra


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Ray, connected to the cluster at `address` unless the caller has connected it already."""
    ray = import_extra("ray", "ray")
    with ExitStack() as connection:
        if not ray.is_initialized():
            try:
                if ":" in address:  # Ray itself would retry a wrong address for minutes
                    parts = urlsplit(address if "://" in address else f"//{address}")
                    socket.create_connection((parts.hostname, parts.port or 0), timeout=10).close()
                connection.enter_context(ray.init(address, logging_level="error", log_to_driver=False))
            except (OSError, ValueError) as error:
                raise RatherError(
                    f"No Ray cluster answers at {address} ({error}). Give the address that `ray start --head` printed."
                ) from error
        yield ray


class RayWorker:
    """One actor's copies. Their masks go back with each result, and their `info` only on request."""

    def __init__(self, environment: Environment, count: int, max_steps: int) -> None:
        self._copies = LocalVectorEnv(environment, count, max_steps)

    def step(self, actions: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        self._outcomes = self._copies.step(actions)
        return list(zip(*self._outcomes[:4], strict=True)), self._copies.masks

    def infos(self) -> list[dict[str, Any]]:
        return list(map(portable_info, self._outcomes.infos))

    def reset(self, index: int, seed: int, actions: Sequence[Any]) -> tuple[Any, Any]:
        return self._copies.reset(index, seed, actions), self._copies.masks[index]


class RayVectorEnv(VectorEnv):
    """One actor for each free core of the cluster, up to one for each copy."""

    def __init__(self, environment: Environment, count: int, max_steps: int, address: str) -> None:
        self.count, self._connection = count, ExitStack()
        self._ray = self._connection.enter_context(connected(address))
        actors = max(1, min(count, int(self._ray.available_resources().get("CPU", 0))))
        self._shares = np.array_split(np.arange(count), actors)
        actor = self._ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(RayWorker)
        self.masks: list[Any] = [None] * count
        self._actors = [actor.remote(environment, len(share), max_steps) for share in self._shares]
        shares = zip(self._actors, self._shares, strict=True)
        self._places = [(actor, n) for actor, share in shares for n in range(len(share))]

    def step(self, actions: Sequence[Any]) -> StepResults:
        shares = zip(self._actors, self._shares, strict=True)
        results = self._get([actor.step.remote([actions[index] for index in share]) for actor, share in shares])
        self.masks = [mask for _, masks in results for mask in masks]
        return StepResults.of(result for share, _ in results for result in share)._replace(infos=self._infos())

    def reset(self, index: int, seed: int, actions: Sequence[Any] = ()) -> Any:
        actor, place = self._places[index]
        observation, self.masks[index] = self._get(actor.reset.remote(place, seed, actions))
        return observation

    def close(self) -> None:
        for actor in self._actors:
            self._ray.kill(actor)
        self._connection.close()

    def _infos(self) -> Iterator[dict[str, Any]]:
        """Fetched only if they are read."""
        for share in self._get([actor.infos.remote() for actor in self._actors]):
            yield from share

    def _get(self, pending: Any) -> Any:
        try:
            return self._ray.get(pending)
        except self._ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise RatherError(f"A Ray worker failed: {cause}\nEvery answer is stored. Resume the run.") from error

"""Serves a page on which a person plays episodes, for an agent to start from."""

import json
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from rather.api.display import Display
from rather.api.hints import FROM_PYTHON, shell
from rather.api.interrupts import deferred_interrupt
from rather.api.keywords import gather_settings
from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.control.envs.environments import EnvLike, name_of
from rather.control.video.play import KeyboardPlay
from rather.control.video.process import CameraProcess
from rather.feedback.store import Store
from rather.runs.folder import DEMONSTRATIONS, PathLike, RunFolder
from rather.web.address import Address
from rather.web.server import serve


def demonstrate(
    env: EnvLike,
    *,
    out: PathLike | None = None,
    config: PathLike | None = None,
    port: int | None = None,
    host: str | None = None,
    public_url: str | None = None,
    no_browser: bool = False,
    **settings: Any,
) -> Path:
    """Stores each episode as it ends, until Ctrl-C, and gives the folder. Name that as `demos` to `teach`."""
    chosen = Config.from_values(gather_settings(config, env=name_of(env), **settings))
    address, display = Address(host, port, public_url, not no_browser), Display(quiet=False)
    environment, folder = chosen.training_environment(env), RunFolder(out or "")
    chosen, spaces = chosen.adapted_to(environment), environment.spaces
    if earlier := bool(out) and folder.holds_run and folder.kind == DEMONSTRATIONS:
        spaces = spaces.matching(folder.read_manifest()["spaces"], folder.path)
        environment = replace(environment, spaces=spaces)
    elif out:
        folder.check_unused()
    with ExitStack() as stack:
        socket = stack.enter_context(address.listen())
        camera = stack.enter_context(CameraProcess(environment, chosen.camera_settings._replace(for_raters=False)))
        camera.keyboard()  # refuses what no keyboard can drive, before a folder is made
        folder = folder if out else RunFolder.numbered(f"{chosen.env}-demos")
        stack.enter_context(folder.training())
        if not earlier:
            with folder.starting(), Store(folder.store, create=True):
                Plan(kind=DEMONSTRATIONS, config=chosen, spaces=spaces.describe()).write(folder)
        store, interrupted = stack.enter_context(Store(folder.store)), stack.enter_context(deferred_interrupt())
        game, line = KeyboardPlay(camera, spaces, chosen.steps_per_second, store), _teaching(chosen, config, folder)
        with serve(folder, store, address, socket, False, {"To teach from them": line}, game):
            display.say(f"Folder: {folder.path}\nPlay in the page, and stop with Ctrl-C.")
            while not interrupted.wait(0.2):
                pass
        game.finish()
        display.say(f"Episodes saved: {len(store.demonstrations.ids())}. To teach from them: {line}")
    return folder.path


def _teaching(config: Config, file: PathLike | None, folder: RunFolder) -> str:
    if config.env.startswith(FROM_PYTHON):
        return f"rather.teach(..., demos={str(folder.path)!r})"
    options = ["--env-kwargs", json.dumps(config.env_kwargs)] if config.env_kwargs else []
    options += ["--config", os.fspath(file)] if file else []
    return shell(["rather", "teach", config.env, *options, "--demos", str(folder.path)])

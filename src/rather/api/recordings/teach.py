"""Starts a run on recordings, or goes on with one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rather.api.display import Display
from rather.api.extension import check_total, has_unlearned_answers
from rather.api.hints import command, more_to_do
from rather.api.labels import budget_with, copy_films, read_labels
from rather.api.naming import new_parts, own_parts
from rather.api.recordings.session import RecordingsSession
from rather.api.session import Callback
from rather.control.config.config import Config
from rather.control.config.plan import Start
from rather.control.config.recordings import NO_ENCODER, RecordingsConfig, RecordingsPlan
from rather.control.envs.environments import EnvLike, name_of
from rather.control.envs.spaces import Spaces
from rather.control.recordings.library import Library, seeing
from rather.control.rewards.sight import Sight
from rather.errors import RatherError, unknown
from rather.feedback.exchange.rows import add_rows
from rather.feedback.store import Store
from rather.runs.checkpoints import load_state, save_state
from rather.runs.folder import PathLike, RunFolder
from rather.web.address import Address

ANSWERED = {"ask", "instructions", "clip_steps", "steps_per_second", "encoder", "cameras"}
SAMPLE = 192  # frames of each camera, from which its main features are found


def teach_recordings(
    stated: Mapping[str, Any],
    env: EnvLike | None,
    given: Mapping[str, Any],
    out: PathLike | None,
    address: Address,
    display: Display,
    callback: Callback | None,
    keep_serving: bool,
) -> Path:
    if strays := stated.keys() & Config.model_fields.keys() - RecordingsConfig.model_fields.keys():
        raise RatherError(
            f"The setting {min(strays)!r} is for training an agent, and a run on recordings learns only a reward. "
            "To start an agent from them, name them with --demos. To train one on their reward, use --reward-from."
        )
    config = RecordingsConfig.parse(_inherited(stated.get("labels_from")) | dict(stated))
    if (local := Path(config.encoder).expanduser()).is_dir():
        config = config.model_copy(update={"encoder": str(local.resolve())})
    if out:
        RunFolder(out).check_unused()
    own = new_parts(config, **given)
    with RecordingsSession(address, display) as session:
        config = session.open(config, env or config.env)
        sight = _sight(config, session.library, display)
        spaces = seeing(session.library.spaces, sight)
        rows, items = read_labels(Path(config.labels_from), spaces) if config.labels_from else ([], {})
        labels = budget_with(stated.get("labels"), rows, items) if rows else config.labels
        config = config.model_copy(update={"labels": labels, "recordings": str(session.library.path.resolve())})
        folder = RunFolder(out) if out else RunFolder.numbered(Path(config.recordings).stem)
        session.hold(folder)
        with folder.starting():
            if sight:
                save_state(folder.sight, sight.state_dict())
            with Store(folder.store, create=True) as store:
                add_rows(store, rows, items)
                described = {"spaces": spaces.describe(), "numbers": session.library.spaces.describe()}
                plan = RecordingsPlan(config=config, **described, start=Start.now(store, steps=0))
            copy_films(Path(config.labels_from), folder, rows)
            plan.write(folder)
        session.teach(folder, plan, own, sight, callback, keep_serving)
    return folder.path


def resume_recordings(
    folder: RunFolder,
    changes: Mapping[str, Any],
    env: EnvLike | None,
    given: Mapping[str, Any],
    address: Address,
    display: Display,
    callback: Callback | None,
    keep_serving: bool,
) -> None:
    """`changes` are to its labels, its device, or where its recordings lie."""
    with RecordingsSession(address, display) as session:
        session.hold(folder)
        plan, progress = RecordingsPlan.parse(folder.read_manifest()), folder.read_progress()
        config, own = plan.config, own_parts(plan.config, **given)
        with Store(folder.store) as store:
            check_total(changes.get("labels"), config.labels, answered := store.label_count())
            more = changes.get("labels", config.labels) != config.labels or config.labels is None
            if (
                progress.finished
                and folder.reward.exists()
                and not (more or "recordings" in changes or has_unlearned_answers(config, progress, store))
            ):
                line = command("resume", folder, config, **more_to_do(config, answered, 0))
                display.say(f"This run has finished. To teach it more: {line}")
                return
            store.done = store.done and not more
        if not Path(path := changes.get("recordings", config.recordings)).expanduser().exists():
            raise RatherError(f"There is no {path}. Say where this run's recordings are now, with --recordings PATH.")
        named = {name: name_of(given[name]) for name, part in own._asdict().items() if part is not None}
        config = RecordingsConfig.parse(config.model_dump() | named | dict(changes))
        drawn_in = env or (None if ":" in config.env else config.env)  # a run folder never loads code
        session.open(config, drawn_in, Spaces.from_description(plan.numbers))
        config = config.model_copy(update={"recordings": str(session.library.path.resolve())})
        sight = None
        if plan.spaces != plan.numbers:
            sight = Sight.from_state_dict(load_state(folder.sight), config.device)
            _check_cameras(list(sight.projections), session.library)
        plan = plan.model_copy(update={"config": config})
        plan.write(folder)
        session.teach(folder, plan, own, sight, callback, keep_serving)


def _inherited(labels_from: object) -> dict[str, Any]:
    """Answers hold only for the goal that was asked about, and for clips like those that were shown."""
    if not (isinstance(labels_from, str) and labels_from and (folder := RunFolder(labels_from)).holds_run):
        return {}
    return {name: value for name, value in folder.read_manifest()["config"].items() if name in ANSWERED}


def _sight(config: RecordingsConfig, library: Library, display: Display) -> Sight | None:
    """That of the run whose labels it starts with, since their clips hold its features."""
    cameras = [] if config.encoder == NO_ENCODER else list(config.cameras or library.cameras or ())
    if not cameras and not library.spaces.observation.width:
        raise RatherError(f"{library.path} holds only video, so the reward needs an encoder to see it by.")
    source = Path(config.labels_from)
    earlier = RunFolder(source.parent if source.is_file() else source).reward
    if config.labels_from and earlier.is_file():
        state = load_state(earlier)["sight"]
        sight = state and Sight.from_state_dict(state, config.device)
        _check_cameras(list(sight.projections) if sight else [], library)
        return sight or None
    if not cameras:
        return None
    _check_cameras(cameras, library)
    display.say(f"Looking through the video with {config.encoder}.")
    sight = Sight(config.encoder, config.device)
    for camera in cameras:
        sight.calibrate(camera, library.sample_frames(camera, SAMPLE))
    return sight


def _check_cameras(wanted: list[str], library: Library) -> None:
    for camera in wanted:
        if camera not in (library.cameras or ()):
            raise RatherError(f"{library.path}: {unknown('camera', camera, library.cameras or ['none'])}")

"""One session of a run on recordings: its library, store and page, from start to finish or Ctrl-C."""

from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from rather.api.display import Display
from rather.api.extension import has_unlearned_answers
from rather.api.hints import command, more_to_do, page_options, shell
from rather.api.interrupts import deferred_interrupt
from rather.api.lingering import linger
from rather.api.session import Callback
from rather.control.config.recordings import RecordingsConfig, RecordingsPlan
from rather.control.envs.environments import DEFAULT_RATE, EnvLike
from rather.control.envs.spaces import Spaces
from rather.control.recordings.excerpts import Excerpt, starts
from rather.control.recordings.library import Library
from rather.control.recordings.playback import Playback, environment_for
from rather.control.recordings.readers import open_recordings
from rather.control.rewards.sight import Sight
from rather.control.training.parts import OwnParts
from rather.errors import RatherError
from rather.feedback.simulated import TEACHERS
from rather.feedback.store import Store
from rather.runs.folder import RunFolder
from rather.web.address import Address

if TYPE_CHECKING:
    from rather.control.training.offline import OfflineTraining
    from rather.web.site import Site


class RecordingsSession(ExitStack):
    """It reads and tries all that it needs before a folder is made."""

    def __init__(self, address: Address, display: Display) -> None:
        super().__init__()
        self._address, self._display = address, display
        self._idle, self._lock = self.enter_context(ExitStack()), ExitStack()  # `_idle` is held until the port is free
        self._site: Site | None = None

    def hold(self, folder: RunFolder) -> None:
        self._idle.close()
        self.push(self._lock).enter_context(folder.training())

    def open(self, config: RecordingsConfig, env: EnvLike | None, spaces: Spaces | None = None) -> RecordingsConfig:
        """Gives the config with what follows from the recordings. `spaces` are those of a run that goes on."""
        self._socket = self.enter_context(self._address.listen()) if config.asks_people else None
        reader = open_recordings(config.recordings)
        environment = environment_for(reader, env, dict(config.env_kwargs))
        stated = config.steps_per_second if "steps_per_second" in config.model_fields_set else None
        rate = stated or reader.steps_per_second or (environment.steps_per_second if environment else DEFAULT_RATE)
        reader.steps_per_second, config = rate, config.adapted_to(rate)
        spaces = spaces or (environment.spaces if environment and (env or not reader.spaces) else None)
        self.library = library = self.enter_context(Library(reader, rate, spaces))
        self._playback = self.enter_context(Playback(reader, environment, rate))
        count, cameras = len(library.entries), [name for name in library.cameras or () if name]
        seen = f", with the cameras {', '.join(cameras)}" if cameras else ""
        self._display.say(f"{reader.path}: {count:,} episode{'s' * (count > 1)} and {library.steps:,} steps{seen}.")

        if sum(starts(entry, config.clip_steps) for entry in library.entries) < config.k:
            raise RatherError(f"{reader.path} is too short for {config.k} clips. Record more, or lower clip_steps.")
        if config.teacher in TEACHERS and not all(entry.rewarded for entry in library.entries):
            raise RatherError(
                f"{reader.path} has episodes with no rewards, which the {config.teacher} teacher goes by. Answer them "
                f"yourself, or name a judge: --teacher module:function --raters {config.teacher}."
            )
        if config.asks_people:
            Excerpt.of(library, library.entries[0], 0, config.clip_steps).film(self._playback)
        return config

    def teach(
        self,
        folder: RunFolder,
        plan: RecordingsPlan,
        own: OwnParts,
        sight: Sight | None,
        callback: Callback | None,
        keep_serving: bool,
    ) -> None:
        """With `keep_serving` it stays while a page is open, and fits again on any change that is made there."""
        store, config = self.enter_context(Store(folder.store)), plan.config
        self._display.say(f"Run folder: {folder.path}")
        news = {"total_labels": config.labels or 0, "finished": False}
        folder.write_progress(folder.read_progress().model_copy(update=news))
        self._page = page_options(self._address, self._socket) if self._socket else {}
        again = command("resume", folder, config, **self._page)
        if self._socket:
            from rather.web.server import serve  # FastAPI takes half a second to import

            self._site = self.enter_context(
                serve(folder, store, self._address, self._socket, True, {"To go on": again})
            )
        from rather.control.training.offline import OfflineTraining  # PyTorch comes in while the browser is opening

        def changed() -> bool:
            return has_unlearned_answers(config, folder.read_progress(), store)

        with (
            deferred_interrupt() as interrupted,
            OfflineTraining(plan, folder, store, own, self.library, self._playback, sight) as training,
        ):
            while True:
                if not self._fit(training, folder, config, callback, interrupted):
                    self._display.say(f"Stopped, with every answer saved. Go on with: {again}")
                    raise KeyboardInterrupt
                if not (keep_serving and self._site):
                    return
                self._idle.enter_context(folder.serving())
                self._lock.close()
                if not linger(self._site, self._display, interrupted, changed):
                    return
                self.hold(folder)

    def _fit(
        self,
        training: "OfflineTraining",
        folder: RunFolder,
        config: RecordingsConfig,
        callback: Callback | None,
        interrupted: Event,
    ) -> bool:
        """Says whether it finished."""
        pacer, display = training.loop.pacer, self._display
        with display:
            while not (pacer.finished or interrupted.is_set()):
                display.update(progress := training.turn())
                if callback:
                    callback(progress, None)
            finished, hints = pacer.finished, self._next_steps(folder, config, training.loop.teacher.count())
            if finished and self._site:
                self._site.commands = hints
            display.update(training.finish(finished))
        if finished:
            accuracy = folder.read_insights().get("accuracy")
            display.say(
                "Finished." if accuracy is None else f"Finished. It predicts {accuracy:.0%} of held-out answers."
            )
            for purpose, line in hints.items():
                display.say(f"{purpose}: {line}")
        return finished

    def _next_steps(self, folder: RunFolder, config: RecordingsConfig, labels: int) -> dict[str, str]:
        return {
            "To score every episode": shell(["rather", "score", str(folder.path), str(Path(config.recordings))]),
            "To teach it more": command("resume", folder, config, **more_to_do(config, labels, 0), **self._page),
        }

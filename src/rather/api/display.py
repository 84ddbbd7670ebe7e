"""Progress in the terminal: live bars on a screen, plain lines in a pipe or a notebook."""

import time
from typing import Self

from rich import progress as bars
from rich.console import Console

from rather.runs.folder import Progress

LINE_SECONDS = 5.0


class Display:
    """Everything goes to standard error, which leaves standard output to the page's URL."""

    def __init__(self, quiet: bool, live: bool = True) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, force_jupyter=False)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TextColumn("{task.fields[note]}"),
            console=self._console,
            disable=not (live and self._console.is_terminal),
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._tasks = [self._bars.add_task(name, visible=False, note="") for name in ("Answers", "Steps")]
        self._line, self._line_at = "", 0.0
        self._notices: list[str] = []

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._bars.stop()

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def count(self, what: str, done: int) -> None:
        """Of things whose number is not known beforehand."""
        self._bars.update(self._tasks[0], description=what, total=None, note=f"{done:,}", visible=True)
        if self._bars.disable and time.monotonic() >= self._line_at:
            self.say(f"{what}: {done:,}")
            self._line_at = time.monotonic() + LINE_SECONDS

    def update(self, progress: Progress) -> None:
        for notice in progress.notices:
            if notice not in self._notices:
                self.say(f"Warning: {notice}")
        self._notices = progress.notices

        waiting = "waiting for answers" if progress.waiting else ""
        score = f"true return {progress.true_return:,.1f}" if progress.true_return else ""  # 0 where there is none
        score = score if progress.judge_score is None else f"judge's score {progress.judge_score:,.4g}"
        rows = [(progress.labels, progress.total_labels, waiting), (progress.steps, progress.total_steps, score)]
        for task, (done, total, note) in zip(self._tasks, rows, strict=True):
            count = f"{done:,} / {total:,}" if total else f"{done:,}"
            self._bars.update(
                task, completed=done, total=total or done, note=f"{count}  {note}", visible=bool(total or done or note)
            )

        budget = f"/{progress.total_labels}" if progress.total_labels else ""
        answers = f"answers {progress.labels}{budget}" if progress.labels or budget else ""
        steps = f"steps {progress.steps}/{progress.total_steps}" if progress.total_steps else ""
        line = ", ".join(filter(None, [answers, steps, score, waiting]))
        if self._bars.disable and line != self._line and (progress.finished or time.monotonic() >= self._line_at):
            self.say(line)
            self._line, self._line_at = line, time.monotonic() + LINE_SECONDS

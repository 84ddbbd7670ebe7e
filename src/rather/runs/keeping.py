"""Goes back to a snapshot."""

from rather.runs.files import write_bytes
from rather.runs.folder import RunFolder


def keep(folder: RunFolder, step: int) -> None:
    """Makes it the run's policy. A trainer goes on from it: at once if one is at work, or else at the next resume."""
    snapshots, chosen = folder.snapshots, folder.snapshots.existing(step).read_bytes()
    snapshots.request(step)
    if folder.in_training:
        return
    progress = folder.read_progress()
    if progress.kept is None and folder.policy.exists() and not snapshots.file(progress.steps).exists():
        write_bytes(snapshots.file(progress.steps), folder.policy.read_bytes())  # a crash left it in no snapshot
    write_bytes(folder.policy, chosen)
    if step != progress.kept:
        folder.write_progress(progress.model_copy(update={"kept": step, "account": None}))

"""Runs jobs on this machine, each worker in a process of its own."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from pathlib import Path

import psutil

from rather.studies.jobs import Job


def affordable_workers(gigabytes: float) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, int(psutil.virtual_memory().available / (gigabytes * 2**30))))


def perform_locally(jobs: Iterator[tuple[Path, Job]], workers: int) -> Iterator[tuple[Path, str | None]]:
    """Yields each job's folder and error as it ends."""
    # A pool for each worker, because a crash breaks every job in its pool.
    idle = [_worker() for _ in range(workers)]
    running: dict[Future[str | None], tuple[Path, ProcessPoolExecutor]] = {}
    others = set(multiprocessing.active_children())
    try:
        while True:
            for folder, job in islice(jobs, len(idle)):
                worker = idle.pop()
                running[worker.submit(job.perform, folder)] = folder, worker
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                folder, worker = running.pop(future)
                try:
                    error = future.result()
                except BrokenProcessPool:
                    error, worker = "Its process died. Look for a crash, or a lack of memory.", _worker()
                idle.append(worker)
                yield folder, error
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()  # a run resumes from its last checkpoint


def _worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    def exit_after_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_after_parent, daemon=True).start()

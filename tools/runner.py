"Run jobs concurrently, each in its own process."

import io
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from multiprocessing import get_context, set_start_method
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from tools import notebooks
from tools.deprecations import fail_on_deprecations

# A job fails by raising an error or by exiting with a status other than 0.
Job = Callable[[], None]
TIMEOUT_SECONDS = 900.0


@dataclass(frozen=True)
class Result:
    name: str
    passed: bool
    seconds: float
    output: str

    def __str__(self) -> str:
        line = f"{'ok' if self.passed else 'FAILED':6} {self.seconds:5.1f} s  {self.name}"
        return line if self.passed else f"{line}\n{self.output}"


def run_notebook(path: Path, start_method: str | None = None, save: bool = False) -> None:
    "Run one notebook with nbdev's test runner."
    from nbdev.test import nb_test_cells, nbdev_test

    # The notebook must not inherit this child's start method.
    set_start_method(start_method, force=True)
    with fail_on_deprecations(), redirect_stdout(io.StringIO()) as printed:
        # A loader that falls back to the caller would pass a test of its workers without them.
        warnings.filterwarnings("error", "Batches are made in this process")
        nbdev_test.__wrapped__(path=str(path), n_workers=0, save=save)
    has_code = any(notebooks.iter_code_cells(notebooks.read(path)))
    if "Success." not in printed.getvalue() or (has_code and not nb_test_cells(path, ["notest"])):
        sys.exit(f"{printed.getvalue()}nbdev skipped all of {path.name}.")


def preload_modules() -> None:
    "Import what every notebook needs, so that forked children start in a fraction of a second."
    if sys.platform == "linux":
        import matplotlib.pyplot  # noqa: F401
        import nbdev.test  # noqa: F401
        import torch  # noqa: F401


def _run_child(job: Job, temp_directory: Path) -> None:
    log = os.open(temp_directory / "log", os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    # A forked child skips Python's exit handlers, so its temporary files go in `temp_directory`.
    os.environ["TMPDIR"] = tempfile.tempdir = str(temp_directory)
    job()


def run_all(
    jobs: Mapping[str, Job], workers: int, timeout: float = TIMEOUT_SECONDS
) -> Iterator[Result]:
    "Yield each job's result as it finishes. No job inherits another's state."
    context = get_context("fork") if sys.platform == "linux" else get_context("spawn")
    pending = list(jobs)
    running: dict[str, tuple[BaseProcess, tempfile.TemporaryDirectory[str], float]] = {}
    while pending or running:
        while pending and len(running) < max(workers, 1):
            name = pending.pop(0)
            temp_directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            Path(temp_directory.name, "log").touch()
            process: BaseProcess = context.Process(
                target=_run_child, args=(jobs[name], Path(temp_directory.name))
            )
            process.start()
            running[name] = process, temp_directory, time.monotonic()
        # A job's own workers can outlive it and hold its sentinel open, hence the timeout.
        wait([process.sentinel for process, _, _ in running.values()], timeout=0.5)
        for name, (process, temp_directory, start) in list(running.items()):
            seconds, note = time.monotonic() - start, ""
            if process.is_alive():
                if seconds < timeout:
                    continue
                process.kill()
                note = f"Stopped after {timeout:g} s.\n"
            process.join()
            if process.exitcode and process.exitcode < 0:
                note = note or f"Killed by signal {-process.exitcode}.\n"
            output = Path(temp_directory.name, "log").read_text(encoding="utf-8", errors="replace")
            temp_directory.cleanup()
            del running[name]
            yield Result(name, process.exitcode == 0, seconds, output + note)

"Run every check of `make test`. The last line of output is `N passed, N failed`."

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from tools import notebooks
from tools.docs import find_broken_pages
from tools.export import find_missed_directives, find_outdated_modules
from tools.runner import Job, preload_modules, run_all, run_notebook


def run_module(*arguments: str) -> None:
    sys.exit(subprocess.call([sys.executable, "-m", *arguments]))


def run_import_linter() -> None:
    from importlinter.cli import lint_imports

    sys.exit(lint_imports(no_cache=True))


def run_guard(guard: Callable[[Path], Iterable[str]], root: Path) -> None:
    sys.exit("\n".join(guard(root)) or 0)


def make_project_jobs(root: Path) -> dict[str, Job]:
    return {
        "mypy": partial(run_module, "mypy"),
        "ruff check": partial(run_module, "ruff", "check", "--output-format=concise"),
        "ruff format": partial(run_module, "ruff", "format", "--check"),
        "no directive is missed": partial(run_guard, find_missed_directives, root),
        "blocks/ is up to date with nbs/": partial(run_guard, find_outdated_modules, root),
        "import-linter": run_import_linter,
        "the docs' pages and links": partial(run_guard, find_broken_pages, root),
        "tests of these checks": partial(run_module, "unittest", "tools.test_tools"),
        "tests of the benchmark": partial(run_module, "unittest", "benchmarks.test_benchmark"),
    }


def get_changed_files(root: Path) -> set[str]:
    "Return the lines of `git status`, or an empty set outside a checkout."
    if not shutil.which("git"):
        return set()
    status = ["git", "status", "--porcelain", "--untracked-files=all"]
    return set(subprocess.run(status, cwd=root, capture_output=True, text=True).stdout.splitlines())


def run_checks(
    root: Path,
    paths: Sequence[Path],
    other_jobs: Mapping[str, Job],
    workers: int = 2,
    start_method: str | None = None,
) -> bool:
    "Run the notebooks at `paths` and `other_jobs`, and return whether all passed."
    jobs = dict(other_jobs)
    for path in paths:
        jobs[path.relative_to(root).as_posix()] = partial(run_notebook, path, start_method)
    before, passed, failed = get_changed_files(root), 0, []
    for result in run_all(jobs, workers):
        print(result, flush=True)
        if result.passed:
            passed += 1
        else:
            failed.append(result.name)
    if not paths:
        failed.append("no notebook ran")
    if new_changes := sorted(get_changed_files(root) - before):
        failed.append(f"the run changed the tree: {', '.join(map(str.strip, new_changes))}")
    for name in failed:
        print("FAILED", name)
    print(f"{passed} passed, {len(failed)} failed")
    return not failed


def parse_arguments(description: str | None) -> tuple[argparse.Namespace, list[Path]]:
    "Return the arguments and the selected notebooks, and set up the environment to run them."
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help="only notebooks with one of these in their path")
    parser.add_argument("--workers", type=int, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--start-method", choices=["fork", "forkserver", "spawn"])
    arguments, root = parser.parse_args(), Path.cwd()
    paths = [
        path
        for path in notebooks.find(root)
        if any(name in path.relative_to(root).as_posix() for name in arguments.names or [""])
    ]
    # A notebook's subprocesses must import this checkout, whichever one is installed.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root), os.getenv("PYTHONPATH")]))
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    preload_modules()
    return arguments, paths


def main() -> int:
    arguments, paths = parse_arguments(__doc__)
    if data := os.getenv("BLOCKS_DATA"):
        os.environ["BLOCKS_DATA"] = str(Path(data).resolve())  # notebooks run in their directory
    else:
        print("BLOCKS_DATA is not set, so the checks on real data are skipped.", flush=True)
    root = Path.cwd()
    other_jobs = {} if arguments.names else make_project_jobs(root)
    return int(not run_checks(root, paths, other_jobs, arguments.workers, arguments.start_method))


if __name__ == "__main__":
    sys.exit(main())

"Run each notebook from top to bottom in a new Jupyter kernel."

import os
import sys
from functools import partial
from pathlib import Path

from tools.check import parse_arguments
from tools.runner import run_all


def run_in_kernel(path: Path, start_method: str | None = None) -> None:
    "Run every cell of the notebook at `path`, and leave the file as it is."
    import nbformat
    from nbclient import execute

    os.environ.pop("MPLBACKEND", None)  # the kernel then renders figures inline
    notebook = nbformat.read(path, as_version=4)
    setup_source = f"__import__('multiprocessing').set_start_method({start_method!r}, force=True)"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(setup_source))
    execute(notebook, cwd=str(path.parent), kernel_name="python3")


def main() -> int:
    arguments, paths = parse_arguments(__doc__)
    jobs = {
        path.relative_to(Path.cwd()).as_posix(): partial(
            run_in_kernel, path, arguments.start_method
        )
        for path in paths
    }
    passed = 0
    for result in run_all(jobs, arguments.workers):
        print(result, flush=True)
        passed += result.passed
    print(f"{passed} passed, {len(paths) - passed} failed")
    return int(not paths or passed < len(paths))


if __name__ == "__main__":
    sys.exit(main())

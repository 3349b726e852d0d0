"Run a notebook's code cells without nbdev or Jupyter, for environments that lack the dev extra."

import sys
from pathlib import Path
from types import ModuleType

from tools import notebooks
from tools.deprecations import fail_on_deprecations


def run_cells(path: Path) -> None:
    "Execute the code cells of `path` in a new `__main__` module that has no file, as a kernel does."
    module = sys.modules["__main__"] = ModuleType("__main__")
    with fail_on_deprecations():
        for index, (_, lines) in enumerate(notebooks.iter_code_cells(notebooks.read(path))):
            exec(compile("".join(lines), f"<{path.name}, code cell {index}>", "exec"), vars(module))

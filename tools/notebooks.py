"Find, read and write notebooks."

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def find(root: Path) -> list[Path]:
    "Return the notebooks' paths. As in nbdev, names that start with `_` or `.` are skipped."
    directory = root / "nbs"
    return sorted(
        path
        for path in directory.rglob("*.ipynb")
        if not any(part.startswith(("_", ".")) for part in path.relative_to(directory).parts)
    )


def read(path: Path) -> Json:
    notebook: Json = json.loads(path.read_bytes())
    return notebook


def write(path: Path, notebook: Json) -> None:
    "Save `notebook` in Jupyter's own layout, so that a diff shows only what changed."
    text = json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


def iter_code_cells(notebook: Json) -> Iterator[tuple[Json, list[str]]]:
    "Yield each code cell with its source lines."
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            yield cell, "".join(cell["source"]).splitlines(keepends=True)

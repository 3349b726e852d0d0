"Run notebooks and store their outputs, compressed and without local paths."

import base64
import io
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

from PIL import Image

from tools import notebooks
from tools.check import parse_arguments
from tools.notebooks import Json
from tools.runner import run_all, run_notebook

MAX_PNG_BYTES = 20_000
MAX_IMAGE_SIDE = 900
MAX_NOTEBOOK_BYTES = 500_000
HIDDEN_DIRECTIVE = re.compile(r"#\s*\|\s*(hide|exporti?)\s*")


def compress_image(output: Json) -> None:
    "Keep one copy of an output's image, at its display size, as a JPEG if the PNG is large."
    data = output.get("data", {})
    if "image/png" not in data:
        return
    image = Image.open(io.BytesIO(base64.b64decode(data["image/png"])))
    # nbdev renders figures at twice the size that their metadata asks for.
    width = output["metadata"].get("image/png", {}).get("width", MAX_IMAGE_SIDE)
    image.thumbnail((min(width, MAX_IMAGE_SIDE), MAX_IMAGE_SIDE), Image.Resampling.LANCZOS)
    mime_type, encoded = "image/png", io.BytesIO()
    image.save(encoded, "PNG", optimize=True)
    if encoded.tell() > MAX_PNG_BYTES:
        mime_type, encoded = "image/jpeg", io.BytesIO()
        background = Image.new("RGBA", image.size, "white")
        background.alpha_composite(image.convert("RGBA"))
        background.convert("RGB").save(encoded, "JPEG", quality=85, optimize=True)
    output["data"] = {key: value for key, value in data.items() if key == "text/plain"}
    output["data"][mime_type] = base64.b64encode(encoded.getvalue()).decode()


def remove_local_paths(output: Json, root: Path) -> None:
    "Remove `root` and the names of temporary directories from the text of `output`."
    temporary = re.compile(re.escape(tempfile.gettempdir()) + r"([/\\]tmp\w{8})*")
    for container, key in [(output, "text"), (output.get("data", {}), "text/plain")]:
        if key in container:
            text = temporary.sub("/tmp", "".join(container[key]).replace(str(root), "."))
            container[key] = text.splitlines(keepends=True)


def store_outputs(path: Path, root: Path, start_method: str | None = None) -> None:
    "Run the notebook at `path`, and store the outputs of its visible cells."
    from nbdev.clean import clean_nb

    run_notebook(path, start_method, save=True)
    notebook = notebooks.read(path)
    for cell, lines in notebooks.iter_code_cells(notebook):
        is_hidden = any(HIDDEN_DIRECTIVE.fullmatch(line) for line in lines)
        # Progress bars and warnings go to stderr, and differ from run to run.
        cell["outputs"] = [
            o for o in cell["outputs"] if not is_hidden and o.get("name") != "stderr"
        ]
        for output in cell["outputs"]:
            compress_image(output)
            remove_local_paths(output, root)
    clean_nb(notebook)
    notebooks.write(path, notebook)
    if (size := path.stat().st_size) > MAX_NOTEBOOK_BYTES:
        sys.exit(f"{path.name} takes {size // 1000} kB. Show fewer or smaller images.")


def main() -> int:
    arguments, paths = parse_arguments(__doc__)
    os.environ.pop("BLOCKS_DATA", None)  # other people's data must not end up in a notebook
    root, failed = Path.cwd(), not paths
    jobs = {
        path.relative_to(root).as_posix(): partial(
            store_outputs, path, root, arguments.start_method
        )
        for path in paths
    }
    for result in run_all(jobs, arguments.workers):
        print(result, flush=True)
        failed |= not result.passed
    if not paths:
        print("No notebook has such a name.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

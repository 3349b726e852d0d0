"""The loaders under test.

A module here has a function for each workload that it can run, named after it. The function takes
the workload's directory and the `options` of the loader and the workload, and returns an iterable
of one epoch's batches. Its optional `conversion` attribute is the set-up time, in seconds, that was
spent writing a store.
"""

import ast
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from benchmarks.workloads import WORKLOADS


@dataclass(frozen=True)
class Loader:
    "A `peer` reads the files, a `store` converts them first, and a `floor` does only a part."

    module: str
    role: Literal["ours", "peer", "store", "floor"]
    options: dict[str, Any] = field(default_factory=dict)
    requirements: tuple[str, ...] = ()
    skips: tuple[str, ...] = ()

    def get_function_name(self, workload: str) -> str | None:
        "Return the name of the function that runs `workload`, or `None`."
        # Read, not imported: the library may be installed only in the loader's own environment.
        tree = ast.parse(Path(__file__).with_name(f"{self.module}.py").read_bytes())
        defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
        defined -= set(self.skips)
        return next((n for n in (workload, WORKLOADS[workload].like) if n in defined), None)

    def get_interpreter(self, cache: Path) -> str:
        "Return the interpreter's path. A loader with `requirements` has its own environment."
        if not self.requirements:
            return sys.executable
        directory = cache / "environments" / self.module
        paths = sysconfig.get_paths("venv", vars={"base": directory, "platbase": directory})
        python, stamp = str(Path(paths["scripts"], "python")), directory / "installed.txt"
        # Sharing this environment's packages saves gigabytes, and pins one PyTorch.
        site_packages = str(Path(find_spec("torch").origin).resolve().parents[1])
        expected = "\n".join([site_packages, *self.requirements])
        if not stamp.exists() or stamp.read_text() != expected:
            venv.create(directory, clear=True, with_pip=True, symlinks=sys.platform != "win32")
            Path(paths["purelib"], "borrowed.pth").write_text(site_packages)
            install = [python, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
            subprocess.run([*install, *self.requirements], check=True, stdout=sys.stderr)
            stamp.write_text(expected)
        return python


TARGETS = ("segmentation", "detection")
FFCV = ("ffcv==1.0.2", "opencv-python-headless")

LOADERS = {
    "datablock": Loader("with_blocks", "ours", {"api": "block"}),
    "datasource": Loader("with_blocks", "ours", {"api": "source"}, skips=TARGETS),
    "lists": Loader("with_blocks", "ours", {"api": "lists"}, skips=TARGETS),
    "datablock-nocache": Loader("with_blocks", "ours", {"api": "block", "cache": False}),
    "datasource-nocache": Loader(
        "with_blocks", "ours", {"api": "source", "cache": False}, skips=TARGETS
    ),
    "lists-nocache": Loader("with_blocks", "ours", {"api": "lists", "cache": False}, skips=TARGETS),
    "tabular-datablock": Loader("with_blocks_tabular", "ours", {"api": "block"}),
    "tabular-lists": Loader("with_blocks_tabular", "ours", {"api": "lists"}),
    "torchvision-tuned": Loader("with_torchvision", "peer", {"tuned": True}),
    "torchvision-plain": Loader("with_torchvision", "peer", {"tuned": False}, skips=TARGETS),
    "fastai": Loader("with_fastai", "peer", requirements=("fastai==2.8.12",)),
    "albumentations": Loader("with_albumentations", "peer"),
    "dali": Loader("with_dali", "peer", requirements=("nvidia-dali-cuda130==2.4.0",)),
    "ffcv-raw": Loader("with_ffcv", "store", {"write_mode": "raw"}, FFCV),
    "ffcv-jpeg": Loader("with_ffcv", "store", {"write_mode": "jpg"}, FFCV),
    "decode-only": Loader("decode_only", "floor"),
}

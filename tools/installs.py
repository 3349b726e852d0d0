"Install blocks from a wheel, an sdist and a git URL, and run `blocks demo` after each."

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PROBE = """
import importlib.resources, pathlib, sys, blocks
assert pathlib.Path(blocks.__file__).is_relative_to(sys.prefix), blocks.__file__
assert importlib.resources.files("blocks").joinpath("py.typed").is_file(), "py.typed is missing"

from blocks.io.remote import request
from blocks.vision.annotations.records import rasterize_shapes
for extra, use in [
    ("coco", lambda: rasterize_shapes([], (1, 1))),
    ("lightning", blocks.DataBunch(None).as_datamodule),
    ("remote", lambda: request("s3://bucket/a.jpg", lambda files, path: None)),
]:
    try:
        use()
        sys.exit(f"The extra {extra} is installed, so this environment is not clean.")
    except ImportError as error:
        assert f"the extra {extra!r}" in str(error), error
"""
RUN_NOTEBOOK = """
import pathlib, sys, tools.cells
tools.cells.run_cells(pathlib.Path(sys.argv[1]))
"""
RESIZE_PROBE = """
import blocks, PIL.Image
small = blocks.Resize(4)(PIL.Image.new("RGB", (9, 9), (10, 20, 30)))
assert (small.size, small.getpixel((0, 0))) == ((4, 4), (10, 20, 30))
"""


def run_command(*command: str | Path, cwd: Path, **variables: str) -> None:
    print("$", *(str(part).strip().partition("\n")[0] for part in command), flush=True)
    excluded_names = ("PYTHONPATH", "NUMBA_CACHE_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in excluded_names}
    subprocess.run(command, cwd=cwd, env=environment | variables, check=True)


def check_read_only(python: Path, wheel: Path, work_directory: Path) -> None:
    "Check that kernels run in a read-only install, and are cached in `NUMBA_CACHE_DIR`."
    site, cache_directory = work_directory / "read-only", work_directory / "kernels"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    # A file at the directory's path blocks every write, on any system and even for root.
    for package in list(site.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    (home := work_directory / "home").touch()
    read_only_variables = {"PYTHONPATH": str(site), "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    probe = f"{RESIZE_PROBE}assert blocks.__file__.startswith({str(site)!r}), blocks.__file__"
    run_command(python, "-c", probe, cwd=work_directory, **read_only_variables)

    modification_times = []
    for _ in range(2):
        run_command(
            python,
            "-c",
            probe,
            cwd=work_directory,
            **read_only_variables,
            NUMBA_CACHE_DIR=str(cache_directory),
        )
        modification_times.append(
            {f: f.stat().st_mtime_ns for f in cache_directory.rglob("*") if f.is_file()}
        )
    if not modification_times[0] or modification_times[0] != modification_times[1]:
        sys.exit("A second run did not find its kernels in NUMBA_CACHE_DIR.")


def create_environment(environment: Path, version: str | None) -> Path:
    "Create `environment` if absent and return its scripts directory. `version` defaults to ours."
    bin_directory = environment / ("Scripts" if sys.platform == "win32" else "bin")
    if not environment.exists():
        if not (python := shutil.which(f"python{version}") if version else sys.executable):
            sys.exit(f"python{version} is not on PATH. Install it: uv python install {version}")
        # pyenv's shims would otherwise select the version in .python-version.
        variables = {"PYENV_VERSION": version} if version else {}
        run_command(python, "-m", "venv", environment, cwd=Path.cwd(), **variables)
    if version:
        probe = "import sysconfig; print(sysconfig.get_python_version())"
        actual = subprocess.check_output([bin_directory / "python", "-c", probe], text=True).strip()
        if actual != version:
            sys.exit(f"Expected Python {version} in {environment}, got {actual}. Delete it.")
    return bin_directory


def install_package(bin_directory: Path, package: str | Path, work_directory: Path) -> None:
    "Replace any installed blocks with `package`, and check that it imports from the environment."
    pip = (bin_directory / "python", "-m", "pip")
    run_command(*pip, "uninstall", "--quiet", "--yes", "blocks", cwd=work_directory)
    run_command(*pip, "install", package, "--quiet", cwd=work_directory)
    run_command(*pip, "check", cwd=work_directory)
    run_command(bin_directory / "python", "-c", PROBE, cwd=work_directory)


def check_wheel(root: Path, temp_directory: Path, bin_directory: Path) -> None:
    "Install a wheel of the working tree at `root`, then run the demo and the promises notebook."
    run_command(
        sys.executable, "-m", "build", "--quiet", "--outdir", "dist", root, cwd=temp_directory
    )
    [wheel] = temp_directory.glob("dist/*.whl")
    (work_directory := temp_directory / "work").mkdir()
    install_package(bin_directory, wheel, work_directory)

    data_directory = os.getenv("BLOCKS_DATA")
    variables = {"BLOCKS_DATA": str(Path(data_directory).resolve())} if data_directory else {}
    photos = [Path(variables["BLOCKS_DATA"], "imagewoof")] if data_directory else []
    run_command(bin_directory / "blocks", "demo", *photos, cwd=work_directory)
    # With `root` on sys.path, its blocks/ would shadow the wheel.
    shutil.copytree(root / "tools", work_directory / "tools")
    notebook = root / "nbs" / "tests" / "03_promises.ipynb"
    run_command(
        bin_directory / "python", "-c", RUN_NOTEBOOK, notebook, cwd=work_directory, **variables
    )


def check_installs(root: Path, temp_directory: Path, bin_directory: Path) -> None:
    "Install the commit at `root` in three ways, into the environment of `bin_directory`."
    run_command("git", "clone", "--quiet", root, "source", cwd=temp_directory)
    run_command(
        sys.executable, "-m", "build", "--quiet", "--outdir", "dist", "source", cwd=temp_directory
    )
    [wheel], [sdist] = temp_directory.glob("dist/*.whl"), temp_directory.glob("dist/*.tar.gz")

    (work_directory := temp_directory / "work").mkdir()
    for package in (wheel, sdist, f"git+{root.as_uri()}"):
        install_package(bin_directory, package, work_directory)
        run_command(bin_directory / "blocks", "demo", cwd=work_directory)
        (work_directory / "batch.png").unlink()
    check_read_only(bin_directory / "python", wheel, work_directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venv", type=Path, help="an environment to use and keep, not a new one")
    parser.add_argument("--python", metavar="VERSION", help="its Python version, such as 3.15")
    parser.add_argument(
        "--wheel",
        action="store_true",
        help="install only a wheel of the working tree, and also run the promises notebook",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        temp_directory = Path(directory).resolve()
        environment = arguments.venv.resolve() if arguments.venv else temp_directory / "venv"
        bin_directory = create_environment(environment, arguments.python)
        (check_wheel if arguments.wheel else check_installs)(
            Path.cwd(), temp_directory, bin_directory
        )
    if arguments.wheel:
        print("The wheel installs, and passes the demo and the promises notebook.")
    else:
        print(
            "The wheel, the sdist and the git URL each install and run, as does a read-only copy."
        )


if __name__ == "__main__":
    main()

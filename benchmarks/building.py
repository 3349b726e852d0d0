"Seconds to list files and to build from a large table, for blocks and for fastai."

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import time_call


def make_table(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.random(rows), "y": rng.choice(list("abcdefghij"), rows)})


def time_library(name, directory, rows):
    "Time the library `name`. Both export the same names, so one `DataBlock` serves both."
    if name == "fastai":
        import fastai.vision.all as library
    else:
        import blocks as library
    block = library.DataBlock(
        blocks=(library.RegressionBlock, library.CategoryBlock),
        splitter=library.RandomSplitter(0.2),
        get_x=library.ColReader("x"),
        get_y=library.ColReader("y"),
    )
    build = block.dataloaders if name == "fastai" else block.databunch
    print(
        f"{name}: get_image_files, {time_call(lambda: library.get_image_files(directory), 21):.4f} s"
    )
    for count, repeats in [(rows, 1)] if name == "fastai" else [(rows // 10, 3), (rows, 3)]:
        frame = make_table(count)
        print(f"{name}: {count:,} rows, {time_call(lambda f=frame: build(f), repeats):.2f} s")


def main():
    from benchmarks.loaders import LOADERS
    from benchmarks.workloads import CACHE, THUMBNAILS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    directory = THUMBNAILS.build(Path(os.environ["BLOCKS_DATA"]), arguments.cache)
    pythons = {
        "blocks": sys.executable,
        "fastai": LOADERS["fastai"].get_interpreter(arguments.cache),
    }
    for name, python in pythons.items():
        call = f"time_library({name!r}, {str(directory)!r}, {arguments.rows})"
        script = f"from benchmarks.building import time_library; {call}"
        subprocess.run([python, "-c", script], check=True)


if __name__ == "__main__":
    main()

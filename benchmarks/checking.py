"Images per second for `blocks check`, beside the uncached loader and cleanvision, at two sizes."

import argparse
import os
import subprocess
from functools import partial
from pathlib import Path

from PIL import Image

import blocks
from benchmarks.loaders import Loader
from benchmarks.measure import time_call
from benchmarks.workloads import BATCH_SIZE, CORES, MEAN, STD, Files
from blocks.cli.commands import check_source
from blocks.cli.options import Options

CLEANVISION = Loader("cleanvision", "peer", requirements=("cleanvision==0.3.7",))
RUN_CLEANVISION = """
import sys, time
from cleanvision import Imagelab
directory, cores, *issues = sys.argv[1:]
start = time.perf_counter()
lab = Imagelab(data_path=directory, verbose=False)
lab.find_issues(dict.fromkeys(issues, {}) or None, n_jobs=int(cores), verbose=False)
print(time.perf_counter() - start)
"""
# Those of its checks that blocks has too. By default it also scores blur, darkness and the like.
SHARED_CHECKS = ("exact_duplicates", "near_duplicates", "odd_size", "odd_aspect_ratio", "grayscale")


def write_distinct(data: Path, directory: Path, count: int, short_side: int, **jpeg: int) -> None:
    "Write `count` distinct images by rotating, flipping and cropping Imagewoof's."
    photos = sorted((data / "imagewoof").glob("*/*/*.JPEG"), key=lambda p: (p.name[::-1], p))
    for first, photo in enumerate(photos[:count]):
        image = Image.open(photo)
        size = [round(side * short_side / min(image.size)) for side in image.size]
        for variant, number in enumerate(range(first, count, len(photos))):
            if variant % 8 == 0:
                box = 0, 0, *(side * 0.75 ** (variant // 8) for side in image.size)
                resized = image.resize(size, Image.Resampling.BICUBIC, box)
            split = "valid" if first % 10 == 0 else "train"
            target = directory / split / photo.parent.name / f"{number:06}.jpg"
            target.parent.mkdir(parents=True, exist_ok=True)
            (resized.transpose(variant % 8 - 1) if variant % 8 else resized).save(target, **jpeg)


SETS = {
    "small": (
        Files("distinct-thumbnails", 13_000, partial(write_distinct, short_side=160, quality=75)),
        [blocks.Resize(128, "squish")],
    ),
    "crop": (
        Files(
            "distinct-photos",
            4_000,
            partial(write_distinct, short_side=375, quality=95, subsampling=0),
        ),
        [blocks.RandomResizedCrop(224), blocks.Flip()],
    ),
}


def measure_loader_rate(directory, tfms, repeats):
    normalize = blocks.Normalize(MEAN, STD)
    dl = blocks.ImageDataBunch.from_folder(
        directory, bs=BATCH_SIZE, item_tfms=tfms, batch_tfms=normalize, cache=False
    ).train_dl
    dl.one_batch()
    return len(dl) * BATCH_SIZE / time_call(lambda: sum(1 for _ in dl), repeats)


def time_cleanvision(python, directory, issues):
    command = [python, "-c", RUN_CLEANVISION, directory, str(CORES), *issues]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(process.stderr)
    return float(process.stdout.split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-w", "--workloads", nargs="+", choices=SETS, default=list(SETS))
    add("-r", "--repeats", type=int, default=3)
    add("--data", type=Path, default=os.environ.get("BLOCKS_DATA"))
    default = os.environ.get("BLOCKS_BENCH_CACHE", Path(__file__).with_name(".cache"))
    add("--cache", type=Path, default=default)
    add("--prepare", action="store_true", help="build the files and the environment only")
    add("--no-peer", action="store_true", help="leave out cleanvision")
    arguments = parser.parse_args()
    python = None if arguments.no_peer else CLEANVISION.get_interpreter(arguments.cache)
    for name in arguments.workloads:
        files, tfms = SETS[name]
        tenth, full = (files.build(arguments.data, arguments.cache, s) for s in (0.1, 1))
        if arguments.prepare:
            continue
        check = partial(check_source, options=Options(), progress=False)
        check(tenth)  # Loads the codecs.
        short, long = (time_call(partial(check, f), arguments.repeats) for f in (tenth, full))
        rates = {"uncached loader": measure_loader_rate(full, tfms, arguments.repeats)}
        peers = (
            {"cleanvision": (), "cleanvision, shared checks only": SHARED_CHECKS} if python else {}
        )
        for title, issues in peers.items():
            rates[title] = files.count / time_cleanvision(python, full, issues)
        check_rate = files.count / long
        print(f"\n{name}: {files.count:,} images take {long / short:.1f}× as long as a tenth\n")
        print("| | images a second | check's speed |\n|---|--:|--:|")
        for title, rate in {"blocks check": check_rate, **rates}.items():
            print(f"| {title} | {rate:,.0f} | {check_rate / rate:.2f}× |", flush=True)


if __name__ == "__main__":
    main()

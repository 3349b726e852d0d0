"""Benchmarks of shards, large tables and CPU cost.

shards  the crop workload from tar shards, beside the `webdataset` package
table   seconds to the first batch of ten million rows, and the memory that workers add
costs   CPU time for each image, on one thread, which the page on scaling uses
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil
import torch

from benchmarks.workloads import BATCH_SIZE, CORES, MEAN, PHOTOS, STD, check_photos

PER_SHARD = 256


def build_photos(arguments):
    return PHOTOS.build(Path(os.environ["BLOCKS_DATA"]), arguments.cache, arguments.scale)


def build_shards(arguments):
    import blocks

    photos = build_photos(arguments)
    directory = photos.with_name(f"{photos.name}-shards")
    if not (directory / "sizes.json").exists():
        files = blocks.get_image_files(photos / "train")
        classes = sorted({file.parent.name for file in files})
        random.Random(0).shuffle(files)
        # An even number of whole shards, so that none of webdataset's workers is left idle.
        files = files[: len(files) - len(files) % (2 * PER_SHARD)] or files
        samples = ({"jpg": file, "cls": classes.index(file.parent.name)} for file in files)
        blocks.write_shards(samples, directory, PER_SHARD)
    return directory


def with_blocks(directory, **options):
    import blocks

    block = blocks.DataBlock(
        (blocks.ImageBlock, blocks.CategoryBlock(range(10))),
        get_x="jpg",
        get_y="cls",
        item_tfms=[blocks.RandomResizedCrop(224, scale=(0.08, 1.0)), blocks.Flip(0.5)],
        batch_tfms=blocks.Normalize(MEAN, STD),
    )
    source = blocks.Shards(directory, valid=[])
    return block.databunch(source, bs=BATCH_SIZE, device="cpu", **options).train_dl


def with_webdataset(directory, tuned):
    "Plain is the package's README. Tuned decodes and crops as torchvision advises."
    import webdataset
    from torchcodec.decoders import decode_image
    from torchvision import transforms as v1
    from torchvision.transforms import v2

    from benchmarks.loaders.pytorch import NormalizedLoader
    from benchmarks.loaders.with_torchvision import make_crop_transforms

    shards = sorted(map(str, directory.glob("*.tar")))
    samples = webdataset.WebDataset(shards, shardshuffle=100).shuffle(1000)
    if tuned:
        transform = v2.Compose([partial(decode_image, mode="RGB"), *make_crop_transforms(v2)])
        pairs = samples.to_tuple("jpg", "cls").map_tuple(transform, int)
    else:
        transform = v1.Compose([*make_crop_transforms(v1), v1.ToTensor(), v1.Normalize(MEAN, STD)])
        pairs = samples.decode("pil").to_tuple("jpg", "cls").map_tuple(transform, int)
    workers = {"num_workers": min(CORES, len(shards)), "persistent_workers": True}
    loader = torch.utils.data.DataLoader(pairs, BATCH_SIZE, drop_last=True, **workers)
    return NormalizedLoader(loader) if tuned else loader


SHARD_LOADERS = {
    "blocks": with_blocks,
    "webdataset-tuned": lambda directory: with_webdataset(directory, tuned=True),
    "webdataset-plain": lambda directory: with_webdataset(directory, tuned=False),
}


def get_process_tree():
    return [own := psutil.Process(), *own.children(recursive=True)]


def measure_epoch(loader):
    "Images per second and CPU microseconds an image, workers included, over one whole epoch."

    def get_cpu_seconds():
        return time.process_time() + sum(
            sum(child.cpu_times()[:2]) for child in get_process_tree()[1:]
        )

    start, used = time.perf_counter(), get_cpu_seconds()
    count = sum(len(x) for x, _ in loader)
    return count / (time.perf_counter() - start), (get_cpu_seconds() - used) / count * 1e6


def time_shard_loader(name, directory):
    loader = SHARD_LOADERS[name](Path(directory))
    for batch in loader:
        check_photos(batch, 224)
    print(json.dumps(measure_epoch(loader)))


def time_shards(arguments):
    directory, runs = build_shards(arguments), {name: [] for name in SHARD_LOADERS}
    for _, name in itertools.product(range(arguments.runs), SHARD_LOADERS):
        call = f"from benchmarks.scale import *; time_shard_loader({name!r}, {str(directory)!r})"
        runs[name].append(json.loads(subprocess.check_output([sys.executable, "-c", call])))
    figures = {name: [*map(median, zip(*own, strict=True))] for name, own in runs.items()}
    print("| Loader | Images/s | blocks is | CPU µs an image |\n|---|--:|--:|--:|")
    for name, (rate, cost) in figures.items():
        print(f"| {name} | {rate:,.0f} | {figures['blocks'][0] / rate:.2f}× | {cost:,.0f} |")


def time_table(arguments):
    import pandas as pd

    import blocks

    rows, rng = round(10_000_000 * arguments.scale), np.random.default_rng(0)
    names = np.array([f"shop {n}" for n in range(1000)], object)
    columns = {"shop": names[rng.integers(1000, size=rows)], "price": rng.random(rows)}
    frame = pd.DataFrame(columns | {"sold": rng.integers(2, size=rows)})
    types = blocks.TabularBlock(["shop"], ["price"]), blocks.CategoryBlock

    start, used = time.perf_counter(), time.process_time()
    dl = blocks.DataBlock(types, get_y="sold").databunch(frame, bs=256, device="cpu").train_dl
    built = time.perf_counter() - start
    next(iter(dl))
    first, cpu = time.perf_counter() - start, time.process_time() - used
    print(
        f"{rows:,} rows: built in {built:.1f} s, first batch at {first:.1f} s ({cpu:.1f} s of CPU)"
    )

    # A user's hook makes the workers processes. USS is the memory private to each.
    batches = iter(dl.new(before_batch=list, num_workers=2))
    for _ in range(arguments.runs * 100):
        next(batches)
    own, *workers = (process.memory_full_info() for process in get_process_tree())
    private = ", ".join(f"{worker.uss >> 20}" for worker in workers)
    print(f"The process holds {own.rss >> 20:,} MiB. Its workers' own memory: {private} MiB")


def time_costs(arguments):
    from benchmarks.loaders.with_blocks import augment, crop

    torch.set_num_threads(1)
    photos, no_workers = build_photos(arguments), {"num_workers": 0}
    loaders = {
        "crop, from files": crop(photos, api="block", cache=False, **no_workers),
        "crop, from shards": with_blocks(build_shards(arguments), **no_workers),
        "crop, cached": crop(photos, api="block", **no_workers),
        "augment, from files": augment(photos, api="block", cache=False, **no_workers),
        "augment, cached": augment(photos, api="block", **no_workers),
    }
    print("| Work | CPU µs an image |\n|---|--:|")
    for name, loader in loaders.items():
        measure_epoch(loader) if "cached" in name else next(iter(loader))
        print(
            f"| {name} | {median(measure_epoch(loader)[1] for _ in range(arguments.runs)):,.0f} |"
        )


def main():
    jobs = {"shards": time_shards, "table": time_table, "costs": time_costs}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = os.getenv("BLOCKS_BENCH_CACHE") or Path(__file__).with_name(".cache")
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--cache", type=Path, default=default)
    parser.add_argument("--scale", type=float, default=1.0, help="the fraction of the full input")
    parser.add_argument("--runs", "-r", type=int, default=3)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)


if __name__ == "__main__":
    main()

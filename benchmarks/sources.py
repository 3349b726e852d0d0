"""Ready-made sources and the cache on disk.

open    a first and a second run of a SmallImageSource, on a zip that is served from this computer
memory  pad, crop and flip on images in memory, against torchvision's CIFAR loader
disk    a new process's first epoch of `crop` with cache=directory, against the cache in memory
"""

import argparse
import multiprocessing
import os
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import torch
from PIL import Image

import blocks
from benchmarks.loaders import with_blocks
from benchmarks.workloads import BATCH_SIZE, CORES, MEAN, PHOTOS, STD
from blocks.loopback import serve_folder


def run_in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def time_epoch(loader):
    "Return images per second after the first batch, and the first batch's seconds."
    start, batches = time.perf_counter(), iter(loader)
    next(batches)
    first = time.perf_counter()
    return sum(len(x) for x, _ in batches) / (time.perf_counter() - first), first - start


def list_images(data, count):
    files = blocks.get_image_files(data / "cifar10_jpg")
    return [files[number % len(files)] for number in range(count)]


def make_augmented_loader(source, bs=BATCH_SIZE):
    tfms = [blocks.RandomCrop(32, padding=4), blocks.Flip(), blocks.Normalize(MEAN, STD)]
    return source.databunch(bs, after_item=tfms, device="cpu").train_dl


def open_once(url, home, mode):
    os.environ["BLOCKS_HOME"] = home
    decode, decoded = blocks.vision.encoders.image.decode, []
    blocks.vision.encoders.image.decode = lambda *arguments: decoded.append(1) or decode(*arguments)

    class Cifar(blocks.SmallImageSource):
        image_size = (3, 32, 32)
        download_url = url

    start = time.perf_counter()
    source = Cifar(cache_mode=mode)
    seconds = time.perf_counter() - start
    return seconds, time_epoch(make_augmented_loader(source))[0], len(decoded)


def time_open(options):
    with tempfile.TemporaryDirectory(dir=options.cache) as home, serve_folder(home) as host:
        with zipfile.ZipFile(Path(home, "cifar.zip"), "w") as archive:
            for number, file in enumerate(list_images(options.data, options.images)):
                archive.write(file, f"cifar/train/{file.parent.name}/{number}.jpg")
        runs = [("first run", "writeonce"), *[("later run", "writeonce")] * options.repeats]
        times = []
        for name, mode in [*runs, ("unpacked, and decoded again", "overwrite")]:
            seconds, rate, decoded = run_in_new_process(
                open_once, f"{host.url}/cifar.zip", home, mode
            )
            print(
                f"{name}: opens in {seconds:.2f} s, {len(host.requests)} request(s), "
                f"{decoded:,} decoded, then {rate:,.0f} images/s"
            )
            times.append(seconds)
            host.requests.clear()
    print(f"A later run opens {times[0] / median(times[1:-1]):.1f} times as fast as the first.")


def make_torchvision_loader(x, y, bs):
    from torchvision import datasets, transforms

    tfms = [transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip()]
    tfms += [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    cifar = datasets.CIFAR10.__new__(datasets.CIFAR10)  # Its own __getitem__, on these arrays.
    cifar.data, cifar.targets = x, y.tolist()
    cifar.transform, cifar.target_transform = transforms.Compose(tfms), None
    return torch.utils.data.DataLoader(cifar, bs, shuffle=True, num_workers=CORES, drop_last=True)


def time_memory(options):
    files = list_images(options.data, options.images)
    arrays = {file: np.asarray(Image.open(file).convert("RGB")) for file in set(files)}
    x, y = np.stack([arrays[file] for file in files]), np.arange(len(files)) % 10
    peer = time_epoch(make_torchvision_loader(x, y, options.bs))[0]
    print(f"torchvision, {CORES} workers: {peer:,.0f} images/s")
    for view, images in [("bchw", x.transpose(0, 3, 1, 2).copy()), ("bhwc", x)]:
        loader = make_augmented_loader(
            blocks.DataSource.from_tensors((images, y), view=view), options.bs
        )
        rate = median(time_epoch(loader)[0] for _ in range(options.repeats))
        print(f"blocks, from {view}: {rate:,.0f} images/s, {rate / peer:.1f} times as many")


def time_crop_epochs(directory, cache, count):
    loader = with_blocks.crop(directory, api="block", cache=cache)
    return [time_epoch(loader) for _ in range(count)]


def time_disk(options):
    directory, memory, disk = PHOTOS.build(options.data, options.cache, options.scale), [], []
    with tempfile.TemporaryDirectory(dir=options.cache) as cache:
        [(rate, _)] = run_in_new_process(time_crop_epochs, directory, cache, 1)
        print(f"filling the cache on disk: {rate:,.0f} images/s")
        for _ in range(options.repeats):
            memory += run_in_new_process(time_crop_epochs, directory, "auto", 3)[1:]
            # As for the other benchmarks, the files are in the system's cache and no disk is timed.
            run_in_new_process(time_crop_epochs, directory, cache, 1)
            disk += run_in_new_process(time_crop_epochs, directory, cache, 1)
    for name, epochs in [("in memory, later epochs", memory), ("on disk, first epoch", disk)]:
        rate, wait = np.median(epochs, axis=0)
        print(f"{name}: {rate:,.0f} images/s, after {wait:.2f} s for the first batch")
    print(f"On disk it has {np.median(disk, 0)[0] / np.median(memory, 0)[0]:.0%} of the speed.")


def main():
    parts = {"open": time_open, "memory": time_memory, "disk": time_disk}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    data, cache = os.getenv("BLOCKS_DATA"), os.getenv("BLOCKS_BENCH_CACHE")
    parser.add_argument("--data", type=Path, default=data, required=not data)
    parser.add_argument("--cache", type=Path, default=cache or Path(__file__).with_name(".cache"))
    parser.add_argument("--images", type=int, default=50_000, help="for open and memory")
    parser.add_argument("--bs", type=int, default=BATCH_SIZE, help="for memory")
    parser.add_argument("--scale", type=float, default=1.0, help="the fraction of photos, for disk")
    parser.add_argument("-r", "--repeats", type=int, default=3)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    parts[options.part](options)


if __name__ == "__main__":
    main()

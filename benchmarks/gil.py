"""Count the GIL acquisitions and the GIL time of each image, which limit scaling on many cores.

    python -m benchmarks.gil PHOTO_DIRECTORY

It needs Linux and an idle core. The loader runs on that core at the lowest priority, so a probe
thread takes the GIL whenever the loader releases it. The probe returns it only on request.
"""

import argparse
import ctypes
import operator
import os
import resource
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path
from unittest import mock

from benchmarks.cuda import create_dataset, make_blocks_loader


def count_switches():
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def measure_gil_use(function):
    "Call `function` in a thread, and return its threads' GIL acquisitions and seconds with the GIL."
    affinity, interval = os.sched_getaffinity(0), sys.getswitchinterval()
    os.sched_setaffinity(0, {min(affinity)})

    def run():
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        function()

    # `map` makes these calls with no bytecode between them, and `PyDLL` keeps the GIL. So a waiting
    # thread gets the GIL only after the last, and then keeps it for as long as it needs it.
    steps = [
        partial(sys.setswitchinterval, 1e-5),
        partial(ctypes.PyDLL(None).usleep, 200),
        partial(sys.setswitchinterval, 10),
        partial(resource.getrusage, resource.RUSAGE_THREAD),
        time.thread_time,
        time.process_time,
    ]
    acquisition_count, seconds = 0, 0.0
    (thread := threading.Thread(target=run)).start()
    while thread.is_alive():
        *_, usage, probe_start, process_start = list(map(operator.call, steps))
        if count_switches() > usage.ru_nvcsw:
            acquisition_count += 1
            seconds += time.process_time() - process_start - (time.thread_time() - probe_start)
    os.sched_setaffinity(0, affinity)
    sys.setswitchinterval(interval)
    return acquisition_count, seconds


def measure_loader(directory, uses_process=False, is_first_epoch=False, **options):
    "Return the GIL acquisitions and microseconds for each image, in an epoch on one worker thread."
    loader = make_blocks_loader(directory, device="cpu", num_workers=1, **options)
    limits = {"_MAX_THREADS_WITHOUT_PROCESSES": 0 if uses_process else 1, "_MIN_CPU_SECONDS": 0}
    with mock.patch.multiple("blocks.workers.offloading", **limits):
        sum(1 for _ in loader)
        while uses_process and not loader._pool.offloaded_count:
            sum(1 for _ in loader)
        if is_first_epoch:
            pool, loader = loader._pool, loader.new(cache="auto")
            loader._pool = pool
        acquisition_count, seconds = measure_gil_use(lambda: sum(1 for _ in loader))
    image_count = len(loader) * loader.bs
    return acquisition_count / image_count, 1e6 * seconds / image_count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--count", type=int, default=1025, help="number of files in an epoch")
    arguments = parser.parse_args()
    count, _ = measure_gil_use(lambda: [os.stat(".") for _ in range(1000)])
    print(f"calibration: {count:,} acquisitions for 1,000 calls that each release the GIL")
    rows = {
        "from files, on a thread": {"cache": False},
        "from files, in a process": {"cache": False, "uses_process": True},
        "filling the cache, in a process": {
            "cache": False,
            "uses_process": True,
            "is_first_epoch": True,
        },
        "from the cache": {},
    }
    with tempfile.TemporaryDirectory() as directory:
        create_dataset(arguments.directory, Path(directory), arguments.count)
        for name, options in rows.items():
            acquisitions, microseconds = measure_loader(directory, **options)
            print(f"{name}: {acquisitions:.2f} acquisitions and {microseconds:.0f} µs an image")


if __name__ == "__main__":
    main()

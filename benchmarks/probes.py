"Measurements of blocks alone. Each runs in a new process, on a workload's `directory`."

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import get_loader_factory, time_call
from benchmarks.workloads import WORKLOADS

INTERFACES = ("datablock", "datasource", "lists")


def time_import(workload, directory):
    "Seconds to import blocks after PyTorch, in an interpreter that has loaded nothing else."
    script = (
        "import time, torch; t = time.perf_counter(); import blocks; print(time.perf_counter() - t)"
    )
    return {"import": float(subprocess.check_output([sys.executable, "-c", script]))}


def time_first_batch(workload, directory):
    "Seconds from after the imports until the first batch."
    make_loader = get_loader_factory(workload, "datablock", directory)
    return {"first_batch": time_call(lambda: next(iter(make_loader())))}


def time_calls(workload, directory):
    "Return the median seconds of interactive calls."
    import matplotlib.pyplot as plt
    import torch

    import blocks

    plt.switch_backend("agg")
    loader = get_loader_factory(workload, "datablock", directory)()
    data = blocks.DataBunch(loader, loader.new(train=False))
    images = torch.zeros(10_000, 1, 28, 28, dtype=torch.uint8), torch.arange(10_000) % 10
    source = blocks.DataSource.from_tensors(train=images, valid=images)
    pipeline = blocks.load_pipeline(data.export(Path(tempfile.gettempdir(), "pipeline")))
    photo = loader.items[0]
    timed = {
        "encode": (lambda: pipeline.encode([photo]), 200),
        "ds[i]": (lambda: data.train_ds[0], 200),
        "get": (lambda: source.get("train", "input", "bhwc", "float"), 9),
        "show_batch": (lambda: plt.close(data.show_batch()), 3),
    }
    return {name: time_call(*pair) for name, pair in timed.items()}


def measure_gil(workload, directory):
    "Return the fraction of a cached batch's time outside the kernels that release the GIL."
    from blocks.vision.render.cpu.compilation import JitFunction

    loader = get_loader_factory(workload, "datablock", directory)()
    for _ in range(3):  # The items that one epoch drops are cached by the next.
        list(map(len, loader))
    unlocked_seconds, call_kernel = [], JitFunction.__call__

    def time_kernel(kernel, *arguments):
        start = time.thread_time()
        result = call_kernel(kernel, *arguments)
        if kernel.nogil:
            unlocked_seconds.append(time.thread_time() - start)
        return result

    JitFunction.__call__, start = time_kernel, time.process_time()
    for _ in range(5):
        list(map(len, loader))
    total_seconds = time.process_time() - start
    return {
        "share": 1 - sum(unlocked_seconds) / total_seconds,
        "held": (total_seconds - sum(unlocked_seconds)) / (5 * len(loader)),
    }


def compare_interfaces(workload, directory):
    "Return each interface's best items per second, interleaved in one process to reduce noise."
    count, rates = WORKLOADS[workload].count, {}
    large = workload == "12-megapixel"  # Three caches of these would take 14 GB.
    loaders = {
        name: get_loader_factory(workload, name + "-nocache" * large, directory)()
        for name in INTERFACES
    }
    next(iter(loaders["datablock"]))
    for round_index in range(1 if large else 5):
        for name, loader in loaders.items():
            start = time.perf_counter()
            items = sum(map(count, loader))
            while round_index and time.perf_counter() - start < 0.1:
                items += sum(map(count, loader))
            rates[name] = max(rates.get(name, 0), items / (time.perf_counter() - start))
    return rates


def compile_kernels(workload, directory):
    "Make a batch with the cache and without, so that the kernels are compiled."
    for name in ("datablock", "datablock-nocache"):
        next(iter(get_loader_factory(workload, name, directory)()))
    return {}

"Measure one loader on one workload, in its own process."

import json
import os
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from statistics import median

import psutil

from benchmarks.loaders import LOADERS
from benchmarks.workloads import WORKLOADS

# A cached epoch can be over in a tenth of a second, which is too short to time alone.
MIN_SECONDS = 1.0


def time_call(call, repeats=1):
    "Return the median duration of `call` in seconds."
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times)


def time_epochs(make_loader, count, epochs, check=None, clock=time.perf_counter):
    "Time `make_loader()` and at least `epochs` epochs of its result."
    start = clock()
    loader = make_loader()
    figures = {"setup": clock() - start}
    if conversion := getattr(loader, "conversion", None):
        figures = {"setup": figures["setup"] - conversion, "conversion": conversion}

    start, items = clock(), 0
    for batch in loader:
        if not items:
            figures["first_batch"] = clock() - start
        items += count(batch)
    first = clock() - start
    figures["first_epoch"] = items / first

    start, later = clock(), []
    while epochs > 1 and (len(later) < epochs - 1 or clock() - start < MIN_SECONDS):
        epoch_start, batches = clock(), iter(loader)
        item_count = count(next(batches))
        figures.setdefault("second_epoch_first_batch", clock() - epoch_start)
        later.append(item_count + sum(map(count, batches)))
    if later:
        figures["later_epochs"] = sum(later) / (clock() - start)
        fixed_seconds = figures["setup"] + figures.get("conversion", 0) + first
        figures["ten_epochs"] = 10 * items / (fixed_seconds + 9 * items / figures["later_epochs"])
    if check:
        check(next(iter(loader)))
    return figures | {"items": items}


def get_tree_memory(process):
    "Return the bytes used by `process` and its descendants, counting shared pages once."
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):  # a worker may end at any moment
                memory = member.memory_full_info()
                total += getattr(memory, "pss", memory.uss)  # only Linux has PSS
    return total


def measure_peak_memory(process):
    "Poll `process` until it exits, and return its tree's peak memory in megabytes."
    peak = 0
    while process.poll() is None:
        peak = max(peak, get_tree_memory(process))
        time.sleep(0.05)
    return peak / 1e6


def run_in_process(python, function, *arguments, memory=False, **variables):
    "Return the result of `function` in a new process or, if `memory`, only its peak memory."
    variables["PYTHONDONTWRITEBYTECODE"] = ""  # as an installed package has its bytecode
    with tempfile.TemporaryDirectory() as temp_directory:
        result, log = Path(temp_directory, "result.json"), Path(temp_directory, "log")
        name = f"{function.__module__}:{function.__name__}"
        command = map(str, [python, "-m", "benchmarks.measure", result, name, *arguments])
        popen_options = {
            "cwd": Path(__file__).parents[1],
            "env": os.environ | {"TMPDIR": temp_directory} | variables,
        }
        with (
            log.open("wb") as output,
            psutil.Popen(list(command), stdout=output, stderr=output, **popen_options) as process,
        ):
            peak = measure_peak_memory(process) if memory else None
        if process.returncode or not result.exists():
            raise RuntimeError(log.read_text(errors="replace").strip() or "the process was killed")
        return {"memory": peak} if memory else json.loads(result.read_text())


def get_loader_factory(workload, loader_name, directory):
    "Import the loader's library, and return the function that builds the loader."
    loader = LOADERS[loader_name]
    make_loader = getattr(
        import_module(f"benchmarks.loaders.{loader.module}"), loader.get_function_name(workload)
    )
    return partial(make_loader, Path(directory), **loader.options, **WORKLOADS[workload].options)


def time_loader(workload_name, loader, directory, epochs):
    workload = WORKLOADS[workload_name]
    check = None if LOADERS[loader].role == "floor" else workload.check
    make_loader = get_loader_factory(workload_name, loader, directory)
    workload.warm_up()
    return time_epochs(make_loader, workload.count, max(int(epochs), workload.epochs), check)


def measure_loader(python, workload, loader, directory, epochs, memory=False):
    "Return the timings of `loader` on `workload`, or its peak `memory`."
    return run_in_process(python, time_loader, workload, loader, directory, epochs, memory=memory)


if __name__ == "__main__":
    result, name, *arguments = sys.argv[1:]
    Path(result).write_text(json.dumps(resolve_name(name)(*arguments)))
    for worker in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            worker.kill()
    os._exit(0)  # A normal exit takes PyTorch a second, which adds up over the runs.

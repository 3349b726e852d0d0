"Time blocks and other loaders on the same work, each in a fresh process."

import argparse
import json
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import probes
from benchmarks.loaders import LOADERS
from benchmarks.measure import measure_loader, run_in_process
from benchmarks.quick import (
    WORKLOAD_ORDER,
    select_contenders,
    select_quick_loaders,
    select_quick_runs,
)
from benchmarks.report import (
    format_markdown_table,
    format_workload_table,
    get_machine_info,
    summarize_runs,
)
from benchmarks.targets import make_verdict_rows
from benchmarks.workloads import CACHE, WORKLOADS


def parse_positive_int(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected an integer >= 1, got {text}")
    return int(text)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    for flag, names in [("workloads", [*WORKLOADS, "start-up"]), ("loaders", list(LOADERS))]:
        choice_options = {"nargs": "+", "choices": names, "default": names, "metavar": "NAME"}
        add(f"-{flag[0]}", f"--{flag}", help=f"any of {', '.join(names)}", **choice_options)
    add("--quick", action="store_true", help="only the files, loaders and runs that targets need")
    add("--prepare", action="store_true", help="build files and environments, and time nothing")
    add("--add", action="store_true", help="keep the saved figures of the other workloads")
    add(
        "-r",
        "--repeats",
        type=parse_positive_int,
        default=3,
        help="timed processes for each loader (3)",
    )
    add(
        "-e",
        "--epochs",
        type=parse_positive_int,
        default=2,
        help="epochs in each process, at least (2)",
    )
    add("--scale", type=float, default=1.0, help="fraction of each workload's items to load (1)")
    add("--no-memory", action="store_true", help="skip the extra run that measures memory")
    data = os.getenv("BLOCKS_DATA")
    add("--data", type=Path, default=data or None, help="the real data (BLOCKS_DATA)")
    add("--cache", type=Path, default=CACHE, help="files and environments (BLOCKS_BENCH_CACHE)")
    add("--json", type=Path, help="where to write every figure (results.json in the cache)")
    return parser.parse_args()


def build_files(workload, arguments):
    "Build and read the files of `workload`, so that no loader has a cold page cache."
    scale = arguments.scale * (WORKLOADS[workload].quick if arguments.quick else 1)
    directory = WORKLOADS[workload].files.build(arguments.data, arguments.cache.resolve(), scale)
    for path in directory.rglob("*"):
        if path.is_file():
            path.read_bytes()
    return directory


def get_interpreters(workload, arguments):
    "Return the interpreter of each loader that runs `workload`."
    names = [name for name in arguments.loaders if LOADERS[name].get_function_name(workload)]
    names = select_quick_loaders(workload, names) if arguments.quick else names
    return {name: LOADERS[name].get_interpreter(arguments.cache.resolve()) for name in names}


def collect_figures(runs, failures, name, run):
    "Add the figures of `run()` to `runs[name]`, or its last error line to `failures`."
    print(name, end=" ", file=sys.stderr, flush=True)
    try:
        for figure, value in run().items():
            runs.setdefault(name, {}).setdefault(figure, []).append(value)
    except RuntimeError as error:
        print(error, file=sys.stderr)
        failures[name] = str(error).splitlines()[-1]


def compare_loaders(workload, arguments):
    "Return the loaders' figures, the probes' figures and the failures on `workload`."
    directory, pythons = build_files(workload, arguments), get_interpreters(workload, arguments)
    runs, probed, failures = {}, {}, {}
    memory_flags = [False] * arguments.repeats + [True] * (not arguments.no_memory)
    for memory in select_quick_runs(workload, memory_flags) if arguments.quick else memory_flags:
        # Interleaving spreads the machine's drift over all loaders.
        for name in select_contenders(pythons, runs, memory) if arguments.quick else pythons:
            if name not in failures:
                run = partial(
                    measure_loader, pythons[name], workload, name, directory, arguments.epochs
                )
                collect_figures(runs, failures, name, partial(run, memory))
    has_all_interfaces = all(
        LOADERS[name].get_function_name(workload) for name in probes.INTERFACES
    )
    # In `overflow` three loaders would share one budget, and `training` times the model.
    comparable = has_all_interfaces and workload not in ("overflow", "training")
    if comparable and set(probes.INTERFACES) <= set(arguments.loaders):
        run = partial(
            run_in_process, sys.executable, probes.compare_interfaces, workload, directory
        )
        collect_figures(probed, failures, "interfaces", run)
    return {"loaders": summarize_runs(runs), "probes": summarize_runs(probed), "failures": failures}


def measure_start_up(arguments):
    "Return the figures that concern only blocks, measured on the files of `crop`."
    runs, failures, directory = {}, {}, build_files("crop", arguments)

    def run_probe(name, function, workload="crop", **variables):
        run = partial(run_in_process, sys.executable, function, workload, directory, **variables)
        collect_figures(runs, failures, name, run)

    for workload in ("crop", "augment"):
        with tempfile.TemporaryDirectory() as kernels:
            run_probe(
                f"{workload}, first ever",
                probes.time_first_batch,
                workload,
                NUMBA_CACHE_DIR=kernels,
            )
    for _ in range(arguments.repeats):
        run_probe("crop, compiled", probes.time_first_batch)
        run_probe("import", probes.time_import)
    run_probe("gil", probes.measure_gil)
    run_probe("calls", probes.time_calls)
    return {"loaders": {}, "probes": summarize_runs(runs), "failures": failures}


def prepare_workloads(arguments):
    "Build the files and the environments, and have blocks compile its kernels."
    for workload in (name for name in arguments.workloads if name in WORKLOADS):
        directory = build_files(workload, arguments)
        if "datablock" in get_interpreters(workload, arguments) and not WORKLOADS[workload].like:
            run_in_process(sys.executable, probes.compile_kernels, workload, directory)


def main():
    arguments = parse_arguments()
    if arguments.prepare:
        return prepare_workloads(arguments)
    settings = {name: getattr(arguments, name) for name in ["quick", "repeats", "epochs", "scale"]}
    path = arguments.json or arguments.cache / "results.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    measured = json.loads(path.read_text())["workloads"] if arguments.add and path.exists() else {}
    results = {"machine": get_machine_info(), "settings": settings, "workloads": measured}
    print(", ".join(f"{key} {value}" for key, value in (results["machine"] | settings).items()))
    for name in sorted(arguments.workloads, key=lambda name: (*WORKLOAD_ORDER, name).index(name)):
        start = time.perf_counter()
        result = (
            measure_start_up(arguments) if name == "start-up" else compare_loaders(name, arguments)
        )
        measured[name] = result
        path.write_text(json.dumps(results, indent=1))
        print(f"\n{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
        if result["loaders"]:
            print(f"\n{format_workload_table(name, result['loaders'])}\n", flush=True)
        for loader, reason in result["failures"].items():
            print(f"FAILED {loader}: {reason}")
    print(format_markdown_table(make_verdict_rows(measured), text_column_count=4))
    print("\nRatios are to the fastest peer that reads files; ± is half the range of the runs.")
    print(f"Every figure is in {path}.")
    return int(any(result["failures"] for result in measured.values()))


if __name__ == "__main__":
    sys.exit(main())

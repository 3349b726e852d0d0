"Select the runs of `--quick`: those that can change whether a target is met."

from statistics import median

from benchmarks.loaders import LOADERS

HEADLINE = ("small", "crop", "augment", "segmentation", "detection")
# The interfaces are compared in one process, so one of them can represent blocks.
SKIPPED_LOADERS = ("datasource", "lists", "datasource-nocache", "lists-nocache")
WORKLOADS_BY_LOADER = {
    "datablock-nocache": (*HEADLINE, "12-megapixel", "function", "training"),
    "torchvision-tuned": (*HEADLINE, "12-megapixel", "function", "training", "batch-1"),
    "dali": (*HEADLINE, "12-megapixel", "training", "png", "grey", "mixed-sizes"),
    "torchvision-plain": ("augment", "function"),
    "fastai": ("table",),
    "ffcv-raw": ("small", "crop", "12-megapixel", "training"),
    "ffcv-jpeg": ("crop",),
    "decode-only": ("small", "crop", "12-megapixel"),
}
# These come first, so that a run which is interrupted lacks only the inputs with no target.
WORKLOAD_ORDER = (*HEADLINE, "12-megapixel", "start-up", "function", "training", "table")
MEMORY_LOADERS = ("datablock-nocache", "torchvision-tuned")


def select_quick_loaders(workload, names):
    "Return the loaders in `names` that run at least once on `workload`."
    if workload == "overflow":  # For a peer it is just `crop`.
        names = [name for name in names if LOADERS[name].role == "ours"]
    return [
        name
        for name in names
        if name not in SKIPPED_LOADERS and workload in WORKLOADS_BY_LOADER.get(name, [workload])
    ]


def select_quick_runs(workload, memory_flags):
    "Return the runs of `workload`, from `memory_flags`: True measures memory, False time."
    if workload not in (*HEADLINE, "12-megapixel", "training", "table"):
        return memory_flags[:1]
    return [memory for memory in memory_flags if not memory or workload in ("small", "crop")]


def select_contenders(names, runs, memory):
    "Return the loaders to repeat: blocks, and quick-starting peers within 20% of the best."
    if memory:
        return [name for name in names if name in MEMORY_LOADERS]
    rates = {
        name: median(run.get("later_epochs", run["first_epoch"])) for name, run in runs.items()
    }

    def is_contender(name):
        role = LOADERS[name].role
        best = max(rate for other, rate in rates.items() if LOADERS[other].role == role)
        # FFCV can spend most of a run compiling.
        slow_to_start = role == "store" and runs[name]["first_batch"][0] > 5
        return role == "ours" or (rates[name] > 0.8 * best and not slow_to_start)

    return [name for name in names if name not in rates or is_contender(name)]

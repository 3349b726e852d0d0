"Performance targets, and their evaluation against results."

from benchmarks.loaders import LOADERS

PEERS = [name for name, loader in LOADERS.items() if loader.role == "peer"]
ALL_PEERS = [name for name, loader in LOADERS.items() if loader.role in ("peer", "store")]
TORCHVISION, RAW = ["torchvision-tuned", "torchvision-plain"], ["ffcv-raw"]
IMAGES = ("small", "crop", "augment", "segmentation", "detection", "12-megapixel")

# A metric is (label, blocks loader, figure).
UNCACHED = "`cache=False`", "datablock-nocache", "later_epochs"
LATER = "later epochs", "datablock", "later_epochs"
TEN_EPOCHS = "ten epochs with set-up", "datablock", "ten_epochs"
MEMORY = "peak memory with `cache=False`", "datablock-nocache", "memory"
ROWS = "later epochs", "tabular-datablock", "later_epochs"
BUILD = "set-up", "tabular-datablock", "setup"

# (workload, metric, minimum ratio, label of the peers, peers)
RATIOS = [
    *((name, UNCACHED, 2, "the fastest peer that reads files", PEERS) for name in IMAGES),
    ("crop", UNCACHED, 0.85, "reading and decoding alone", ["decode-only"]),
    ("table", ROWS, 20, "fastai", ["fastai"]),
    ("small", LATER, 2, "FFCV raw", RAW),
    ("crop", LATER, 4, "FFCV raw", RAW),
    *((name, TEN_EPOCHS, 2, "the fastest peer, FFCV included", ALL_PEERS) for name in IMAGES),
    ("function", UNCACHED, 1.3, "PyTorch's DataLoader", TORCHVISION),
    ("function", LATER, 2.5, "PyTorch's DataLoader", TORCHVISION),
    *(("training", metric, 1, "the fastest peer", ALL_PEERS) for metric in (UNCACHED, LATER)),
    *(
        (name, metric, min_ratio, "torchvision", TORCHVISION)
        for metric, min_ratios in [
            (
                UNCACHED,
                {"small": 1.6, "crop": 1.4, "augment": 3, "segmentation": 2, "detection": 2},
            ),
            (LATER, {"small": 20, "crop": 7, "augment": 12}),
        ]
        for name, min_ratio in min_ratios.items()
    ),
]

# (probe, figure, label, maximum, format)
LIMITS = [
    ("import", "import", "`import blocks` after torch", 0.3, "{:.2f} s"),
    ("crop, compiled", "first_batch", "crop, set-up and first batch", 1.5, "{:.2f} s"),
    ("crop, first ever", "first_batch", "crop, the same with no kernel compiled", 10, "{:.1f} s"),
    (
        "augment, first ever",
        "first_batch",
        "augment, the same with no kernel compiled",
        10,
        "{:.1f} s",
    ),
    ("gil", "share", "crop, cached: a batch's time under the GIL", 0.03, "{:.1%}"),
]


def get_medians(measured, workload, figure):
    "Return the median `figure` of each loader that has one on `workload`."
    loaders = measured.get(workload, {}).get("loaders", {})
    return {
        name: figures[figure]["median"] for name, figures in loaders.items() if figure in figures
    }


def get_ratio(measured, workload, metric, peers):
    "Return the ratio of `metric` to the best of `peers` and that peer's name, or `None`."
    _, loader_name, figure = metric
    figures = get_medians(measured, workload, figure)
    best = max((name for name in peers if name in figures), key=figures.get, default=None)
    return (figures[loader_name] / figures[best], best) if best and loader_name in figures else None


def get_interface_gaps(measured):
    "Return each workload's relative gap between the slowest and the fastest interface."
    rates = {name: figures["probes"].get("interfaces") for name, figures in measured.items()}
    rates = {
        name: [cell["median"] for cell in values.values()]
        for name, values in rates.items()
        if values
    }
    return {name: 1 - min(values) / max(values) for name, values in rates.items()}


def evaluate_targets(measured):
    for workload, metric, min_ratio, peer_label, peers in RATIOS:
        if figures := get_ratio(measured, workload, metric, peers):
            result = "{:.2f}× {}".format(*figures)
            yield (
                f"{workload}, {metric[0]}",
                f"{min_ratio}× {peer_label}",
                result,
                figures[0] >= min_ratio,
            )
    for workload in ("small", "crop"):
        if figures := get_ratio(measured, workload, MEMORY, TORCHVISION[:1]):
            result = "{:.2f}× {}".format(*figures)
            yield f"{workload}, {MEMORY[0]}", "no more than torchvision", result, figures[0] <= 1
    if figures := get_ratio(measured, "table", BUILD, ["fastai"]):
        yield (
            "table, set-up",
            "no longer than fastai",
            "{:.2f}× {}".format(*figures),
            figures[0] <= 1,
        )
    if wait := get_medians(measured, "function", "second_epoch_first_batch").get("datablock"):
        yield "function, second epoch's first batch", "under 0.30 s", f"{wait:.2f} s", wait < 0.3
    if gaps := get_interface_gaps(measured):
        worst = max(gaps, key=gaps.get)
        result = f"{gaps[worst]:.0%} at most, on {worst}"
        yield (
            f"the three interfaces, on {len(gaps)} workloads",
            "within 10%",
            result,
            gaps[worst] <= 0.1,
        )
    probes = measured.get("start-up", {}).get("probes", {})
    for probe, figure, name, limit, template in LIMITS:
        if probe in probes:
            value = probes[probe][figure]["median"]
            yield name, f"at most {template.format(limit)}", template.format(value), value <= limit


def make_verdict_rows(measured):
    "Return the table rows of the targets in `measured`."
    rows = [[*cells, "met" if met else "**missed**"] for *cells, met in evaluate_targets(measured)]
    return [["Measure", "Target", "Result", "Verdict"], *rows]

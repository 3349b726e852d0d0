"Aggregate runs into medians, spreads and ratios, and format them as tables."

import platform
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.loaders import LOADERS
from benchmarks.workloads import CORES, WORKLOADS

RATES = ("first_epoch", "later_epochs", "ten_epochs")


def get_machine_info():
    "Return the processor, core count and library versions."
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    libraries = [
        "torch",
        "torchvision",
        "torchcodec",
        "pillow",
        "simplejpeg",
        "numba",
        "albumentations",
    ]
    return {
        "processor": names[0] if names else platform.processor() or platform.machine(),
        "cores": CORES,
        "python": platform.python_version(),
    } | {name: version(name) for name in libraries}


def summarize_runs(runs):
    "Add medians and ratios to one workload's `{loader: {figure: [value of each run]}}`."
    summary = {
        loader: {
            figure: {"median": median(values), "runs": values} for figure, values in figures.items()
        }
        for loader, figures in runs.items()
    }
    for rate in RATES:
        cells = {loader: figures[rate] for loader, figures in summary.items() if rate in figures}
        peers = [loader for loader in cells if LOADERS[loader].role == "peer"]
        best = max(peers, key=lambda loader: cells[loader]["median"], default=None)
        for cell in cells.values():
            cell["spread"] = (max(cell["runs"]) - min(cell["runs"])) / 2 / cell["median"]
            if best:
                cell.update(ratio=cell["median"] / cells[best]["median"], against=best)
    return summary


def format_row(loader, figures):
    def format_figure(figure, key, template):
        return template.format(figures[figure][key]) if key in figures.get(figure, {}) else "–"

    cells = [
        loader,
        *(format_figure(f, "median", "{:.2f}") for f in ("conversion", "setup", "first_batch")),
    ]
    for rate in RATES:
        repeated = len(figures.get(rate, {}).get("runs", [])) > 1
        spread = format_figure(rate, "spread", " ±{:.0%}") if repeated else ""
        cells.append(
            format_figure(rate, "median", "{:,.0f}")
            + spread
            + format_figure(rate, "ratio", " ({:.2f}×)").strip("–")
        )
    return [*cells, format_figure("memory", "median", "{:,.0f}")]


def format_markdown_table(rows, text_column_count=1):
    "Return an aligned table whose first `text_column_count` columns are left-aligned."
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * (width - 1) + "-:"[i >= text_column_count] for i, width in enumerate(widths)]
    pads = [str.ljust] * text_column_count + [str.rjust] * (len(widths) - text_column_count)
    return "\n".join(
        "| " + " | ".join(pad(*cell) for pad, *cell in zip(pads, row, widths, strict=True)) + " |"
        for row in [rows[0], rule, *rows[1:]]
    )


def format_workload_table(workload, summary):
    "Format a workload's `summary`, omitting empty columns."
    rates = [
        f"{name}, {WORKLOADS[workload].unit}/s" for name in ("First epoch", "Later", "Ten epochs")
    ]
    header = [workload, "Conversion, s", "Set-up, s", "First batch, s", *rates, "Peak, MB"]
    columns = zip(
        header, *(format_row(loader, figures) for loader, figures in summary.items()), strict=True
    )
    nonempty_columns = [column for column in columns if set(column[1:]) != {"–"}]
    return format_markdown_table(list(zip(*nonempty_columns, strict=True)))

"Write the docs page of current figures, and its chart, from the results that `make bench` saved."

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.loaders import LOADERS
from benchmarks.report import format_markdown_table, format_workload_table
from benchmarks.targets import (
    IMAGES,
    LATER,
    PEERS,
    UNCACHED,
    get_medians,
    get_ratio,
    make_verdict_rows,
)
from benchmarks.workloads import CACHE

HERE = Path(__file__).parent
COLORS = {"ours": "#1f6fb2", "peer": "#8c8c8c", "store": "#d9a441", "floor": "#d8d8d8"}
LABELS = {"datablock": "blocks, cached", "datablock-nocache": "blocks, cache=False"}
HEADLINE_FIGURES = [("first epoch", "datablock", "first_epoch"), LATER, UNCACHED]


def format_readme_section(title, names=()):
    "Return a section of README.md, keeping only the table rows that describe one of `names`."
    readme = (HERE / "README.md").read_text(encoding="utf-8")
    section = readme.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    lines = [f"## {title}"]
    for line in section.splitlines():
        if not line.startswith("| `"):
            lines.append(line)
            continue
        name_cell, _, description = line[1:].partition("|")
        listed = [f"`{name}`" for name in name_cell.split("`")[1::2] if name in names]
        if listed:
            lines.append(f"| {', '.join(listed)} |{description}")
    return "\n".join(lines)


def format_headline(measured):
    rows = [["Workload", "Fastest peer that reads files", "Its rate", "First epoch"]]
    rows[0] += ["Later epochs", "`cache=False`"]
    for workload in IMAGES:
        cells = []
        for metric in HEADLINE_FIGURES:
            if result := get_ratio(measured, workload, metric, PEERS):
                rate, peer = get_medians(measured, workload, metric[2])[metric[1]], result[1]
                cells.append(f"{rate:,.0f} ({result[0]:.1f}×)")
        if len(cells) == 3:
            peer_rate = get_medians(measured, workload, "later_epochs")[peer]
            rows.append([workload, peer, f"{peer_rate:,.0f}", *cells])
    return format_markdown_table(rows, text_column_count=2)


def save_chart(measured, path):
    "Save a bar chart of the later epochs' rates, with the range of the runs."
    shown = [name for name in IMAGES if get_medians(measured, name, "later_epochs")]
    rows = (len(shown) + 1) // 2
    figure = Figure((10, 0.3 + 2.4 * rows), layout="constrained")
    for number, workload in enumerate(shown, 1):
        axes, rates = (
            figure.add_subplot(rows, 2, number),
            get_medians(measured, workload, "later_epochs"),
        )
        names = sorted(rates, key=rates.get)
        for position, name in enumerate(names):
            runs = measured[workload]["loaders"][name]["later_epochs"]["runs"]
            axes.barh(position, rates[name], color=COLORS[LOADERS[name].role])
            axes.hlines(position, min(runs), max(runs), "black")
            axes.text(max(runs), position, f" {rates[name]:,.0f}", va="center")
        axes.set_yticks(range(len(names)), [LABELS.get(name, name) for name in names])
        axes.set(xticks=[], xlim=(0, 1.25 * axes.dataLim.x1))
        axes.set_title(workload, loc="left", weight="bold")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("Images per second after the first epoch")
    figure.savefig(path, dpi=90)


def format_page(results, chart_path):
    measured, machine = results["workloads"], dict(results["machine"])
    hardware = f"{machine.pop('cores')} cores ({machine.pop('processor')})"
    versions = ", ".join(f"{name} {version}" for name, version in machine.items())
    command = "make bench" + " ARGS=--quick" * results["settings"]["quick"]
    tables = [
        format_workload_table(name, result["loaders"])
        for name, result in measured.items()
        if result["loaders"]
    ]
    failures = [
        f"{loader} failed on {name}, so it has no figures there."
        for name, result in measured.items()
        for loader in result["failures"]
    ]
    loader_names = {name for result in measured.values() for name in result["loaders"]}
    absent = [
        name
        for name, loader in LOADERS.items()
        if loader.role in ("peer", "store") and name not in loader_names
    ]
    parts = [
        "# Speed",
        f"Measured by `{command}` on {hardware}, with {versions}. `make speed-page` writes this "
        "page. Only the ratios carry over to another machine, and those roughly.",
        *[f"This run left out {', '.join(absent)}, so no ratio or target includes them."]
        * bool(absent),
        "Images per second, at the default settings and with the cache off. The first epoch also "
        "fills the cache: it decodes whole files, and waits for the system to supply the memory. "
        "A peer's first epoch includes starting its worker processes, which each import PyTorch.",
        format_headline(measured),
        f"![Bars of each loader's rate on each workload]({chart_path})",
        "## Targets",
        format_markdown_table(make_verdict_rows(measured), text_column_count=4),
        format_readme_section("On a GPU"),
        "## Every figure",
        "In brackets is the ratio to the fastest peer that reads files. A figure with no ± is from "
        "a single run.",
        *tables,
        *failures,
        format_readme_section("Workloads", measured),
        format_readme_section("Loaders", loader_names),
        format_readme_section("Method"),
    ]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.page", description=__doc__)
    parser.add_argument("--json", type=Path, default=CACHE / "results.json")
    parser.add_argument("--page", type=Path, default=HERE.parent / "nbs/speed.md")
    arguments = parser.parse_args()
    if not arguments.json.exists():
        parser.error(f"there are no results in {arguments.json}. Run make bench first.")
    results, chart_path = json.loads(arguments.json.read_text()), arguments.page.with_suffix(".png")
    save_chart(results["workloads"], chart_path)
    arguments.page.write_text(format_page(results, chart_path.name), encoding="utf-8")
    print(f"Wrote {arguments.page} and {chart_path}.")


if __name__ == "__main__":
    main()

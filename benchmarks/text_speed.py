"Seconds from raw strings to the end of the third epoch, for blocks and for Hugging Face datasets."

import argparse
import gc
import os
import time
import tracemalloc
from pathlib import Path
from statistics import median

import datasets
import numpy as np
import torch
from transformers import AutoTokenizer, DataCollatorWithPadding

from benchmarks.workloads import CORES
from blocks import CategoryBlock, DataBlock, TextBlock, read_table

BATCH_SIZE, EPOCHS = 64, 3


def with_blocks(texts, labels, tokenizer):
    block = DataBlock(
        blocks={"text": TextBlock(tokenizer), "labels": CategoryBlock},
        getters={"text": 0, "labels": 1},
        splitter=lambda items: [np.arange(len(items))],
    )
    return block.databunch((texts, labels), BATCH_SIZE, device="cpu").train_dl


def with_datasets(texts, labels, tokenizer, workers=0):
    table = datasets.Dataset.from_dict({"text": texts, "labels": labels})
    # A fingerprint that is given saves the time to hash the tokenizer.
    encoded = table.map(
        lambda rows: tokenizer(rows["text"], truncation=True),
        batched=True,
        remove_columns="text",
        new_fingerprint="encoded",
    )
    return torch.utils.data.DataLoader(
        encoded,
        BATCH_SIZE,
        shuffle=True,
        drop_last=True,
        collate_fn=DataCollatorWithPadding(tokenizer),
        num_workers=workers,
        persistent_workers=workers > 0,
    )


def time_loader(make_loader, texts, labels, tokenizer):
    "Return the build seconds, the total seconds, and the ratio of padded to real tokens."
    gc.collect()
    start = time.perf_counter()
    loader = make_loader(texts, labels, tokenizer)
    built = time.perf_counter() - start
    masks = [batch["attention_mask"] for _ in range(EPOCHS) for batch in loader]
    total = time.perf_counter() - start
    assert sum(map(len, masks)) == len(texts) // BATCH_SIZE * BATCH_SIZE * EPOCHS
    return built, total, sum(m.numel() for m in masks) / sum(int(m.sum()) for m in masks)


def measure_peak_megabytes(texts, labels, tokenizer):
    "Return the peak allocation of Python and NumPy, excluding the strings."
    tracemalloc.start()
    for _ in with_blocks(texts, labels, tokenizer):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--growth", action="store_true", help="blocks alone, at 1× and 10× rows")
    arguments = parser.parse_args()
    datasets.disable_progress_bars()
    table = read_table(Path(os.environ["BLOCKS_DATA"], "sst2/train.tsv"), header=False)
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilbert-base-uncased")

    def sample_rows(rows):
        return [np.resize(table[column].to_numpy(), rows).tolist() for column in table]

    if arguments.growth:
        for name, own in [("DistilBERT", tokenizer), ("words", None)]:
            for rows in (arguments.rows, 10 * arguments.rows):
                data, start = sample_rows(rows), time.perf_counter()
                loader = with_blocks(*data, own)
                steps = sum(1 for _ in range(EPOCHS) for _ in loader)
                seconds, peak = time.perf_counter() - start, measure_peak_megabytes(*data, own)
                print(f"{name}, {rows:,} rows: {steps:,} batches, {seconds:.2f} s, {peak:.1f} MB")
        return

    factories = {
        "blocks": with_blocks,
        "datasets": with_datasets,
        "datasets, workers": lambda *data: with_datasets(*data, workers=CORES),
    }
    data, runs = sample_rows(arguments.rows), {name: [] for name in factories}
    for make_loader in (
        with_blocks,
        with_datasets,
    ):  # so that neither pays for what loads on first use
        time_loader(make_loader, *sample_rows(BATCH_SIZE), tokenizer)
    for _ in range(arguments.repeats):
        for name, make_loader in factories.items():
            runs[name].append(time_loader(make_loader, *data, tokenizer))
    figures = {name: [*map(median, zip(*own, strict=True))] for name, own in runs.items()}
    for name, (built, total, padding_ratio) in figures.items():
        print(
            f"{name}: built in {built:.2f} s, done in {total:.2f} s, {padding_ratio:.2f} positions per token"
        )
    totals = [total for _, total, _ in figures.values()]
    print(f"blocks is {min(totals[1:]) / totals[0]:.1f}× as fast as the faster of the two")


if __name__ == "__main__":
    main()

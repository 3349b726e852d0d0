"Train a small MLP on the Adult census, and measure how build time scales with the row count."

import os
import time
import tracemalloc
from pathlib import Path

import torch
from torch import nn

from benchmarks.workloads import ADULT, CATEGORICAL, CONTINUOUS
from blocks import CategoryBlock, TabularDataBunch, read_table

CSV_OPTIONS = {"names": ADULT, "na_values": "?"}


class MLP(nn.Module):
    def __init__(self, data):
        super().__init__()
        self.embeddings = nn.ModuleList(nn.Embedding(n, 4) for n in data.cardinalities)
        width = 4 * len(self.embeddings) + len(data.table.cont_names)
        self.layers = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, data.c_out))

    def forward(self, cats, conts):
        embedded = [embed(codes) for embed, codes in zip(self.embeddings, cats.T, strict=True)]
        return self.layers(torch.cat([*embedded, conts], 1))


def compute_accuracy(model, dl):
    return sum((model(*x).argmax(1) == y).sum().item() for x, y in dl) / len(dl.dataset)


def train_model(directory):
    torch.manual_seed(0)
    csv = directory / "adult-train.csv"
    data = TabularDataBunch.from_csv(csv, "salary", bs=256, device="cpu", **CSV_OPTIONS)
    model = MLP(data)
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(8):
        for x, y in data.train_dl:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(*x), y).backward()
            optimizer.step()
    test = read_table(directory / "adult-test.csv", **CSV_OPTIONS)
    test_dl = data.add_test(test.assign(salary=test.salary.str.rstrip(".")), labeled=True)
    print(
        f"valid {compute_accuracy(model, data.valid_dl):.1%}, test {compute_accuracy(model, test_dl):.1%}"
    )


def build_and_read(df):
    data = TabularDataBunch.from_df(
        df, "salary", CATEGORICAL, CONTINUOUS, y_block=CategoryBlock, bs=256, device="cpu"
    )
    for _ in data.train_dl:
        pass


def measure_scaling(directory):
    adult = read_table(directory / "adult-train.csv", **CSV_OPTIONS)
    for count in (100_000, 1_000_000):
        df = adult.sample(count, replace=True, random_state=0)
        start = time.perf_counter()
        build_and_read(df)
        seconds = time.perf_counter() - start
        tracemalloc.start()
        build_and_read(df)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{count:>9,} rows: build and one epoch {seconds:.2f} s, {peak:.0f} MB outside Arrow")


if __name__ == "__main__":
    torch.set_num_threads(1)
    train_model(Path(os.environ["BLOCKS_DATA"], "adult"))
    measure_scaling(Path(os.environ["BLOCKS_DATA"], "adult"))

"blocks on tables. This is apart from `with_blocks` so that image workloads do not load pandas."

import pandas as pd

import blocks
from benchmarks.workloads import CATEGORICAL, CONTINUOUS, ROWS_BATCH_SIZE


def table(directory, api):
    df = pd.read_parquet(directory / "adult.parquet")
    splitter, get_y = blocks.ColSplitter(), blocks.ColReader("salary")
    if api == "block":
        types = blocks.TabularBlock(CATEGORICAL, CONTINUOUS), blocks.CategoryBlock
        block = blocks.DataBlock(types, splitter=splitter, get_y=get_y)
        return block.databunch(df, bs=ROWS_BATCH_SIZE, device="cpu").train_dl
    split = blocks.SplitData.split(
        blocks.TabularList.from_df(df, CATEGORICAL, CONTINUOUS), splitter
    )
    labeled = blocks.label_by_func(split, get_y, proc_y=blocks.CategoryProcessor())
    return labeled.to_databunch(ROWS_BATCH_SIZE, device="cpu").train_dl

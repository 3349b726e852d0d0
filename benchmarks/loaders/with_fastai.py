"fastai's DataBlock and TabularPandas."

import pandas as pd
from fastai.tabular import all as tabular
from fastai.vision import all as fastai

from benchmarks.workloads import (
    BATCH_SIZE,
    CATEGORICAL,
    CONTINUOUS,
    CORES,
    MEAN,
    ROWS_BATCH_SIZE,
    STD,
)


def make_image_loader(directory, item_tfms, batch_tfms=(), bs=BATCH_SIZE):
    block = fastai.DataBlock(
        blocks=(fastai.ImageBlock, fastai.CategoryBlock),
        get_items=fastai.get_image_files,
        splitter=fastai.GrandparentSplitter(),
        get_y=fastai.parent_label,
        item_tfms=item_tfms,
        batch_tfms=[*batch_tfms, fastai.Normalize.from_stats(MEAN, STD, cuda=False)],
    )
    return block.dataloaders(directory, bs=bs, num_workers=CORES, device="cpu").train


def small(directory, **options):
    return make_image_loader(directory, [fastai.Resize(128, method="squish")], **options)


def crop(directory):
    # On a CPU, flipping each item is far cheaper than fastai's flip of the batch.
    return make_image_loader(
        directory, [fastai.RandomResizedCrop(224, min_scale=0.08), fastai.FlipItem(0.5)]
    )


def augment(directory):
    return make_image_loader(
        directory, [fastai.RandomResizedCrop(224, min_scale=0.08)], fastai.aug_transforms()
    )


def table(directory):
    df = pd.read_parquet(directory / "adult.parquet")
    rows = tabular.TabularPandas(
        df,
        procs=[tabular.Categorify, tabular.FillMissing, tabular.Normalize],
        cat_names=list(CATEGORICAL),
        cont_names=list(CONTINUOUS),
        y_names="salary",
        splits=tabular.ColSplitter()(df),
    )
    return rows.dataloaders(bs=ROWS_BATCH_SIZE, device="cpu").train

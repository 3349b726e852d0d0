"""FFCV, which first writes the photos to a store of raw pixels or of JPEGs.

Its guides advise storing no more pixels than training needs, `os_cache` for a store that fits in
memory, and its own compiled steps throughout. It has no rotation or perspective, so no `augment`.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from ffcv import fields, transforms
from ffcv.fields import decoders
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter
from torchvision.datasets import ImageFolder

from benchmarks.workloads import BATCH_SIZE, CORES, MEAN, STD


def make_image_loader(dataset, steps, bs=BATCH_SIZE, **field_options):
    start, store = time.perf_counter(), str(Path(tempfile.gettempdir(), "photos.beton"))
    columns = {"image": fields.RGBImageField(**field_options), "label": fields.IntField()}
    DatasetWriter(store, columns, num_workers=CORES).from_indexed_dataset(dataset)
    conversion = time.perf_counter() - start

    normalise = transforms.NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32)
    pipelines = {
        "image": [*steps, normalise, transforms.ToTensor(), transforms.ToTorchImage()],
        "label": [decoders.IntDecoder(), transforms.ToTensor(), transforms.Squeeze(1)],
    }
    loader = Loader(store, bs, CORES, os_cache=True, order=OrderOption.RANDOM, pipelines=pipelines)
    loader.conversion = conversion
    return loader


def small(directory, **options):
    dataset = ImageFolder(directory / "train", lambda image: image.resize((128, 128), 2))
    return make_image_loader(dataset, [decoders.SimpleRGBImageDecoder()], **options)


def crop(directory, **options):
    crop = decoders.RandomResizedCropRGBImageDecoder((224, 224), scale=(0.08, 1.0))
    # At this size the smallest crop of a photo still has 224 pixels a side.
    options["max_resolution"] = 1056
    return make_image_loader(
        ImageFolder(directory / "train"), [crop, transforms.RandomHorizontalFlip()], **options
    )

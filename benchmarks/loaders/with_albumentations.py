"""albumentations, as its guide to performance advises.

OpenCV reads and runs on one thread in each worker, the crop comes first, and pixels stay bytes until
the batch is normalised. Its default resize does not antialias, so it does less than the others.
"""

import os
from functools import partial

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it checks for updates

import albumentations as A
import cv2
import numpy as np
from albumentations.pytorch import ToTensorV2
from torchvision.datasets import ImageFolder

from benchmarks.annotated import get_mask_path
from benchmarks.loaders.pytorch import (
    NormalizedLoader,
    make_box_loader,
    make_dataloader,
    make_mask_loader,
)
from benchmarks.workloads import BATCH_SIZE

cv2.setNumThreads(0)


def read_image(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def transform_image(transform, image):
    return transform(image=image)["image"]


def make_image_loader(directory, steps, bs=BATCH_SIZE, train=True):
    transform = A.Compose([*steps, ToTensorV2()])
    dataset = ImageFolder(
        directory / "train", partial(transform_image, transform), loader=read_image
    )
    options = {"batch_size": bs, "shuffle": train, "drop_last": train}
    return NormalizedLoader(make_dataloader(dataset, persistent_workers=True, **options))


def make_crop_transforms():
    return [A.RandomResizedCrop((224, 224), scale=(0.08, 1.0)), A.HorizontalFlip()]


def small(directory, **options):
    return make_image_loader(directory, [A.Resize(128, 128)], **options)


def crop(directory):
    return make_image_loader(directory, make_crop_transforms())


def make_augment_transforms():
    "The magnitudes and probabilities are those of `aug_transforms`."
    return [
        *make_crop_transforms(),
        A.Affine(scale=(1.0, 1.1), rotate=(-10, 10), keep_ratio=True, p=0.75),
        A.Perspective(p=0.75),
        A.RandomBrightnessContrast(0.2, 0.2, p=0.75),
    ]


def augment(directory):
    return make_image_loader(directory, make_augment_transforms())


def validation(directory):
    return make_image_loader(
        directory, [A.SmallestMaxSize(256), A.CenterCrop(224, 224)], train=False
    )


def load_mask_sample(transform, photo):
    mask = cv2.imread(str(get_mask_path(photo)), cv2.IMREAD_UNCHANGED)
    transformed = transform(image=read_image(photo), mask=mask)
    return transformed["image"], transformed["mask"]


def segmentation(directory):
    transform = A.Compose([*make_augment_transforms(), ToTensorV2()])

    return make_mask_loader(directory, partial(load_mask_sample, transform))


def load_box_sample(transform, item):
    photo, boxes, labels = item
    transformed = transform(image=read_image(photo), bboxes=np.column_stack([boxes, labels]))
    boxes = transformed["bboxes"].reshape(-1, 5).astype(np.float32)
    return transformed["image"], boxes[:, :4], boxes[:, 4].astype(np.int64)


def detection(directory):
    "A box's label is its fifth column, which is quicker than `label_fields`."
    bbox_params = A.BboxParams("pascal_voc", clip=True)
    transform = A.Compose([*make_augment_transforms(), ToTensorV2()], bbox_params=bbox_params)

    return make_box_loader(directory, partial(load_box_sample, transform))

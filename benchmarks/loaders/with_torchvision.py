"""torchvision, twice.

Plain is `ImageFolder` with Pillow, as in most tutorials. Tuned follows torchvision's advice on
speed: torchcodec's `decode_image`, v2 transforms on bytes, persistent workers, and normalising whole
batches.
"""

from functools import partial

import torch
from torchcodec.decoders import decode_image
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from benchmarks.annotated import get_mask_path
from benchmarks.loaders.pytorch import (
    NormalizedLoader,
    make_box_loader,
    make_dataloader,
    make_mask_loader,
)
from benchmarks.workloads import BATCH_SIZE, MEAN, STD, posterize


def make_image_loader(directory, steps, tuned, bs=BATCH_SIZE, train=True):
    options = {"batch_size": bs, "shuffle": train, "drop_last": train}
    if not tuned:
        transform = v1.Compose([*steps(v1), v1.ToTensor(), v1.Normalize(MEAN, STD)])
        return make_dataloader(ImageFolder(directory / "train", transform), **options)
    decode = partial(decode_image, mode="RGB")
    dataset = ImageFolder(directory / "train", v2.Compose(steps(v2)), loader=decode)
    return NormalizedLoader(make_dataloader(dataset, persistent_workers=True, **options))


def make_crop_transforms(tfms):
    return [tfms.RandomResizedCrop(224, scale=(0.08, 1.0)), tfms.RandomHorizontalFlip()]


def make_augment_transforms(tfms):
    "The magnitudes and probabilities are those of `aug_transforms`."
    affine = tfms.RandomAffine(10, scale=(1.0, 1.1), interpolation=v2.InterpolationMode.BILINEAR)
    return [
        *make_crop_transforms(tfms),
        tfms.RandomApply([affine], p=0.75),
        tfms.RandomPerspective(0.2, p=0.75),
        tfms.RandomApply([tfms.ColorJitter(brightness=0.2, contrast=0.2)], p=0.75),
    ]


def small(directory, **options):
    return make_image_loader(directory, lambda tfms: [tfms.Resize((128, 128))], **options)


def crop(directory, tuned):
    return make_image_loader(directory, make_crop_transforms, tuned)


def function(directory, tuned):
    if not tuned:
        return make_image_loader(
            directory, lambda tfms: [*make_crop_transforms(tfms), posterize], tuned
        )
    dataset = ImageFolder(
        directory / "train", v1.Compose([*make_crop_transforms(v1), posterize, v1.PILToTensor()])
    )
    return NormalizedLoader(make_dataloader(dataset, persistent_workers=True))


def validation(directory, tuned):
    return make_image_loader(
        directory, lambda tfms: [tfms.Resize(256), tfms.CenterCrop(224)], tuned, train=False
    )


def augment(directory, tuned):
    return make_image_loader(directory, make_augment_transforms, tuned)


def load_mask_sample(transform, photo):
    mask = tv_tensors.Mask(decode_image(get_mask_path(photo), mode="UNCHANGED")[0])
    image, mask = transform(decode_image(photo, mode="RGB"), mask)
    return image, mask.as_subclass(torch.Tensor)


def segmentation(directory, tuned):
    transform = v2.Compose(make_augment_transforms(v2))

    return make_mask_loader(directory, partial(load_mask_sample, transform))


def load_box_sample(transform, item):
    photo, boxes, labels = item
    image = tv_tensors.Image(decode_image(photo, mode="RGB"))
    boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=image.shape[1:])
    image, target = transform(image, {"boxes": boxes, "labels": torch.tensor(labels)})
    return image.as_subclass(torch.Tensor), target["boxes"].numpy(), target["labels"].numpy()


def detection(directory, tuned):
    transform = v2.Compose([*make_augment_transforms(v2), v2.SanitizeBoundingBoxes()])

    return make_box_loader(directory, partial(load_box_sample, transform))

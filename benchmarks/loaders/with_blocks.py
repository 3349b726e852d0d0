"blocks, through each of its three interfaces, with nothing tuned."

from pathlib import Path

import blocks
from benchmarks.annotated import CODES, get_mask_path
from benchmarks.workloads import BATCH_SIZE, MEAN, STD, posterize


def make_image_loader(directory, item_tfms, batch_tfms, api, bs=BATCH_SIZE, **options):
    batch_tfms = [*batch_tfms, blocks.Normalize(MEAN, STD)]
    options["device"] = "cpu"
    if api == "block":
        data = blocks.DataBlock(
            blocks=(blocks.ImageBlock, blocks.CategoryBlock),
            get_items=blocks.get_image_files,
            splitter=blocks.GrandparentSplitter(),
            get_y=blocks.parent_labeler,
            item_tfms=item_tfms,
            batch_tfms=batch_tfms,
        ).databunch(directory, bs=bs, **options)
    elif api == "source":
        items = blocks.get_image_files(directory)
        tfms = [[blocks.PILImage.create], [blocks.parent_labeler, blocks.Categorize()]]
        source = blocks.DataSource(items, tfms=tfms, splits=blocks.GrandparentSplitter()(items))
        data = source.databunch(
            bs=bs,
            after_item=[*item_tfms, blocks.ToTensor()],
            after_batch=[blocks.ByteToFloatTensor(), *batch_tfms],
            **options,
        )
    else:
        to_tensor = [blocks.to_byte_tensor, blocks.to_float_tensor]
        tfms = [blocks.make_rgb, *item_tfms, *to_tensor, *batch_tfms]
        images = blocks.ImageList.from_files(directory, tfms=tfms)
        split = blocks.SplitData.split_by_func(images, blocks.grandparent_splitter)
        labeled = blocks.label_by_func(
            split, blocks.parent_labeler, proc_y=blocks.CategoryProcessor()
        )
        data = labeled.to_databunch(bs, **options)
    return data.train_dl


def small(directory, api, **options):
    resize = blocks.ResizeFixed(128) if api == "lists" else blocks.Resize(128, method="squish")
    return make_image_loader(directory, [resize], [], api, **options)


def crop(directory, **options):
    random_crop = blocks.RandomResizedCrop(224, scale=(0.08, 1.0))
    return make_image_loader(directory, [random_crop, blocks.Flip(0.5)], [], **options)


def overflow(directory, **options):
    "`crop`, on a machine that is said to have so little memory that half of the photos fit."
    pixels = sum(1 for _ in directory.glob("train/*/*")) * 500 * 375 * 3
    blocks.engine.cache.get_available_memory = lambda: pixels
    return crop(directory, **options)


def function(directory, **options):
    random_crop = blocks.RandomResizedCrop(224, scale=(0.08, 1.0))
    return make_image_loader(directory, [random_crop, blocks.Flip(0.5), posterize], [], **options)


def validation(directory, **options):
    return make_image_loader(directory, [blocks.Resize(224, crop_pct=0.875)], [], **options).new(
        train=False
    )


def augment(directory, **options):
    random_crop = blocks.RandomResizedCrop(224, scale=(0.08, 1.0))
    return make_image_loader(directory, [random_crop], blocks.aug_transforms(), **options)


def make_annotated_loader(target, items, get_y, api, **options):
    item_tfms = blocks.RandomResizedCrop(224, scale=(0.08, 1.0))
    batch_tfms = [*blocks.aug_transforms(), blocks.Normalize(MEAN, STD)]
    splits = blocks.GrandparentSplitter()([Path(item) for item in items])
    block = blocks.DataBlock((blocks.ImageBlock, target), splitter=splits, get_y=get_y)
    options |= {"item_tfms": item_tfms, "batch_tfms": batch_tfms, "device": "cpu"}
    return block.databunch(items, bs=BATCH_SIZE, **options).train_dl


def segmentation(directory, **options):
    items = blocks.get_image_files(directory / "images")
    return make_annotated_loader(blocks.MaskBlock(CODES), items, get_mask_path, **options)


def detection(directory, **options):
    items = blocks.read_coco(directory / "boxes.json", directory / "images")
    return make_annotated_loader(blocks.BBoxBlock, items, None, **options)

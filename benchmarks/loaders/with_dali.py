"DALI with no GPU, after its ResNet-50 example: it decodes only the crop, and fuses the last steps."

import ctypes
import sysconfig
from pathlib import Path

import torch
from nvidia.dali import fn, pipeline_def

from benchmarks.workloads import BATCH_SIZE, CORES, MEAN, STD

# DALI looks for its decoders on the library path, where pip does not put them.
ctypes.CDLL(str(next(Path(sysconfig.get_path("purelib")).glob("nvidia/**/libnvimgcodec.so*"))))


class DaliLoader:
    "`preprocess` maps encoded files to images and the arguments of `crop_mirror_normalize`."

    def __init__(self, directory, preprocess, bs=BATCH_SIZE, train=True):
        @pipeline_def(batch_size=bs, num_threads=CORES, device_id=None, exec_dynamic=True)
        def pipeline():
            files, labels = fn.readers.file(
                file_root=str(directory / "train"), shuffle_after_epoch=train, name="files"
            )
            images, normalize_options = preprocess(files)
            mean, std = ([255 * value for value in values] for values in (MEAN, STD))
            return fn.crop_mirror_normalize(images, mean=mean, std=std, **normalize_options), labels

        self.pipeline = pipeline()
        self.pipeline.build()
        self.steps = self.pipeline.epoch_size("files") // bs

    def __iter__(self):
        for _ in range(self.steps):
            # DLPack spares the copy that DALI's iterator for PyTorch makes.
            x, y = (torch.from_dlpack(output.as_tensor()) for output in self.pipeline.run())
            yield x, y.view(-1)


def decode_and_crop(files):
    images = fn.decoders.image_random_crop(
        files, random_area=[0.08, 1.0], random_aspect_ratio=[3 / 4, 4 / 3]
    )
    return fn.resize(images, size=[224, 224]), {"mirror": fn.random.coin_flip()}


def sample_or_default(low, high, default):
    chosen = fn.random.coin_flip(probability=0.75)
    return default + chosen * (fn.random.uniform(range=[low, high]) - default)


def decode_and_augment(files):
    "With no change of perspective, which DALI's stable operators lack."
    images, normalize_options = decode_and_crop(files)
    zoom, center = sample_or_default(1.0, 1.1, 1.0), [112, 112]
    matrix = fn.transforms.rotation(angle=sample_or_default(-10, 10, 0.0), center=center)
    matrix = fn.transforms.scale(matrix, scale=fn.stack(zoom, zoom), center=center)
    images = fn.warp_affine(images, matrix, inverse_map=False, fill_value=0)
    lighting = {name: sample_or_default(0.8, 1.2, 1.0) for name in ("brightness", "contrast")}
    return fn.brightness_contrast(images, **lighting), normalize_options


def small(directory, **options):
    def preprocess(files):
        return fn.resize(fn.decoders.image(files), size=[128, 128]), {}

    return DaliLoader(directory, preprocess, **options)


def crop(directory):
    return DaliLoader(directory, decode_and_crop)


def augment(directory):
    return DaliLoader(directory, decode_and_augment)


def validation(directory):
    def preprocess(files):
        return fn.resize(fn.decoders.image(files), resize_shorter=256), {"crop": [224, 224]}

    return DaliLoader(directory, preprocess, train=False)

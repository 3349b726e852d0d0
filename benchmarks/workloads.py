"The workloads: how their files are built, and how their batches are validated."

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from benchmarks.annotated import check_boxes, check_masks, write_labels

CACHE = Path(os.getenv("BLOCKS_BENCH_CACHE") or Path(__file__).with_name(".cache"))
BATCH_SIZE = 64
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Files:
    "Input that is built once: `write(data, folder, count)` fills `directory` from the real `data`."

    name: str
    count: int
    write: Callable[[Path, Path, int], None]

    def build(self, data: Path | None, cache: Path, scale: float = 1.0) -> Path:
        count = max(round(self.count * scale), 2 * BATCH_SIZE)
        directory = cache / "data" / f"{self.name}-{count}"
        if not directory.exists():
            if data is None:
                raise SystemExit(
                    f"{self.name} is built from real data. Pass its path with --data or "
                    "BLOCKS_DATA; benchmarks/README.md says what it holds."
                )
            directory.parent.mkdir(parents=True, exist_ok=True)
            # An interrupted build must not look complete.
            with tempfile.TemporaryDirectory(dir=directory.parent) as staging_directory:
                self.write(data, Path(staging_directory, "files"), count)
                Path(staging_directory, "files").rename(directory)
        return directory


@dataclass(frozen=True)
class Workload:
    """`check` rejects a batch that shows a loader doing other work, and `count` gives its length.

    A loader with no function of this workload's name uses that of the one it is `like`, and either
    gets the `options`. `--quick` loads the fraction `quick` of the files. `warm_up` is untimed.
    A run has at least `epochs`, so that prefetched batches are a small part of them.
    """

    files: Files
    check: Callable[[Any], None]
    count: Callable[[Any], int] = lambda batch: len(batch[0])
    unit: str = "images"
    like: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    quick: float = 0.4
    epochs: int = 1
    warm_up: Callable[[], object] = lambda: None


def load_resized(photos: list[Path], index: int, short_side: int, mode: str = "RGB") -> Image.Image:
    with Image.open(photos[index]) as image:
        size = [round(side * short_side / min(image.size)) for side in image.size]
        return image.resize(size, Image.Resampling.BICUBIC).convert(mode)


def load_mixed_size(photos: list[Path], index: int) -> Image.Image:
    return load_resized(photos, index, (64, 120, 200, 320, 480, 720, 1080)[index % 7])


def make_mosaic(photos: list[Path], index: int) -> Image.Image:
    "Twelve megapixels of real detail. One photo enlarged would be smooth, and too quick to decode."
    canvas = Image.new("RGB", (4000, 3000))
    for tile in range(100):
        with Image.open(photos[(100 * index + tile) % len(photos)]) as image:
            canvas.paste(ImageOps.fit(image, (400, 300)), (tile % 10 * 400, tile // 10 * 300))
    return canvas


def write_photos(
    data: Path,
    directory: Path,
    count: int,
    make_image: Callable[[list[Path], int], Image.Image],
    distinct: int = 1000,
    suffix: str = ".jpg",
    **save_options: int,
) -> None:
    "Make images from Imagewoof, and link them until `train` has `count` and `valid` one batch."
    photos = sorted((data / "imagewoof").glob("*/*/*.JPEG"), key=lambda p: (p.name[::-1], p))
    if not photos:
        raise SystemExit(f"Found no photos as {data / 'imagewoof/train/CLASS/NAME.JPEG'}.")
    written: dict[int, Path] = {}
    for split, total in [("train", count), ("valid", BATCH_SIZE)]:
        for index in range(total):
            source_index = index % min(distinct, len(photos))
            target = directory / split / photos[source_index].parent.name / f"{index:06}{suffix}"
            target.parent.mkdir(parents=True, exist_ok=True)
            if source_index in written:
                link_or_copy(written[source_index], target)
            else:
                make_image(photos, source_index).save(target, **save_options)
                written[source_index] = target


def make_photo_files(name: str, count: int, make_image: Any, **options: Any) -> Files:
    return Files(name, count, partial(write_photos, make_image=make_image, **options))


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def check_photos(batch: Any, size: int, bs: int = BATCH_SIZE) -> None:
    x, y = batch
    actual = tuple(x.shape), str(x.dtype), tuple(y.shape)
    expected = (bs, 3, size, size), "torch.float32", (bs,)
    assert actual == expected, f"expected a batch of {expected}, got {actual}"
    assert x.min() > -2.2 and x.max() < 2.7, "the batch is not normalised"
    assert bs < BATCH_SIZE or (x.min() < -1 and x.max() > 1.5), "the batch is not normalised"


def posterize(image: Image.Image) -> Image.Image:
    "The user-defined transform of the `function` workload."
    return ImageOps.posterize(image, 5)


@cache
def get_training_step() -> Callable[[Any], None]:
    "Return a function that takes one SGD step, after a warm-up call."
    import torch
    from torchvision.models import resnet18

    # Convolutions on the CPU are faster with channels last. Left alone, the model would take that
    # layout only from the loaders whose batches happen to have it.
    model = resnet18(num_classes=10).to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def step(batch: Any) -> None:
        torch.set_num_threads(CORES)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(batch[0]), batch[1].long()).backward()
        optimizer.step()

    step((torch.randn(BATCH_SIZE, 3, 128, 128), torch.zeros(BATCH_SIZE)))
    return step


def train_on(batch: Any) -> int:
    get_training_step()(batch)
    return len(batch[0])


# The qualities give files of about 8 kB, 84 kB and 3 MB. Decoding time depends on them.
SHORT_160, SHORT_375 = partial(load_resized, short_side=160), partial(load_resized, short_side=375)
THUMBNAILS = make_photo_files("thumbnails", 13_000, SHORT_160, quality=75)
PHOTOS = make_photo_files("photos", 4_000, SHORT_375, quality=95, subsampling=0)
HUGE = make_photo_files("huge", 256, make_mosaic, distinct=10, quality=90)
PNG = make_photo_files("png", 1_280, SHORT_375, distinct=200, suffix=".png")
GREY = make_photo_files("grey", 2_560, partial(SHORT_375, mode="L"), distinct=300, quality=90)
MIXED = make_photo_files("mixed", 2_560, load_mixed_size, distinct=350, quality=85)


def write_annotated(data: Path, directory: Path, count: int) -> None:
    PHOTOS.write(data, directory / "images", count)
    write_labels(data, directory)


def check_annotated(batch: Any, check_targets: Any) -> None:
    x, targets = batch
    check_photos((x, x.new_zeros(len(targets))), 224)
    check_targets(targets, 224)


ANNOTATED = Files("annotated", 2_560, write_annotated)

ROWS_BATCH_SIZE = 256
CATEGORICAL = ["employer", "education", "marital", "job", "family", "race", "sex", "country"]
CONTINUOUS = ["age", "weight", "schooling", "gain", "loss", "hours"]
ADULT = [
    *["age", "employer", "weight", "education", "schooling", "marital", "job", "family"],
    *["race", "sex", "gain", "loss", "hours", "country", "salary"],
]


def write_rows(data: Path, directory: Path, count: int) -> None:
    "Sample `count` rows of Adult, with 5% of ages missing and 20% flagged as validation."
    import pandas as pd

    source = data / "adult/adult-train.csv"
    table = pd.read_csv(source, names=ADULT, na_values="?", skipinitialspace=True)
    table = table.sample(count, replace=True, random_state=0, ignore_index=True)
    table = table.assign(age=table.age.mask(table.index % 20 == 1), is_valid=table.index % 5 == 0)
    directory.mkdir()
    table.to_parquet(directory / "adult.parquet")


def check_rows(batch: Any) -> None:
    cats, conts, y = batch if len(batch) == 3 else (*batch[0], batch[1])
    actual = tuple(cats.shape), str(cats.dtype), tuple(conts.shape), str(conts.dtype), len(y)
    size = ROWS_BATCH_SIZE
    expected = (size, len(CATEGORICAL) + 1), "torch.int64", (size, 6), "torch.float32", size
    assert actual == expected, f"expected a batch of {expected}, got {actual}"
    assert conts.mean(0).abs().max() < 0.5, "the batch is not filled and standardized"


def make_variant(like: str, files: Files, quick: float, **options: Any) -> Workload:
    "Return the workload `like` (`small` or `crop`) on other files or with another batch size."
    check = partial(check_photos, size=128 if like == "small" else 224, **options)
    return Workload(files, check, like=like, options=options, quick=quick)


WORKLOADS = {
    "small": Workload(THUMBNAILS, partial(check_photos, size=128), quick=1),
    "crop": Workload(PHOTOS, partial(check_photos, size=224), quick=1),
    "augment": Workload(PHOTOS, partial(check_photos, size=224)),
    "segmentation": Workload(ANNOTATED, partial(check_annotated, check_targets=check_masks)),
    "detection": Workload(ANNOTATED, partial(check_annotated, check_targets=check_boxes)),
    "12-megapixel": replace(make_variant("crop", HUGE, 0.5), epochs=5),
    "png": make_variant("crop", PNG, 0.4),
    "grey": make_variant("crop", GREY, 0.4),
    "mixed-sizes": make_variant("crop", MIXED, 0.4),
    "overflow": make_variant("crop", PHOTOS, 0.256),
    "batch-1": make_variant("small", THUMBNAILS, 0.1, bs=1),
    "batch-8": make_variant("small", THUMBNAILS, 0.4, bs=8),
    "batch-512": make_variant("small", THUMBNAILS, 0.4, bs=512),
    "function": Workload(PHOTOS, partial(check_photos, size=224), quick=1),
    "validation": Workload(PHOTOS, partial(check_photos, size=224), quick=0.256),
    "training": Workload(
        make_photo_files("thumbnails", 1_280, SHORT_160, quality=75),
        partial(check_photos, size=128),
        train_on,
        like="small",
        quick=0.25,
        warm_up=get_training_step,
    ),
    "table": Workload(Files("rows", 200_000, write_rows), check_rows, lambda b: len(b[-1]), "rows"),
}

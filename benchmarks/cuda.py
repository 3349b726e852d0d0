"""Check and time blocks on a CUDA machine, beside torchvision, in under ten minutes.

    python -m benchmarks.cuda PHOTO_DIRECTORY [SECTION...]

The JPEGs under PHOTO_DIRECTORY are copied, unaltered, until there are `--count` files. The checks
are the renderer, device and decoder notebooks, which need no Jupyter here. Each timing is a process of its
own, with the kernels already compiled.
"""

import argparse
import importlib.util
import itertools
import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
import torch
from PIL import ImageOps

import blocks

BATCH_SIZE = 256
CORES = sorted(os.sched_getaffinity(0))
NOTEBOOKS = [
    Path(__file__).parents[1] / "nbs/tests" / f"{name}.ipynb"
    for name in ("19_renderers", "20_devices", "21_gpu_decoding")
]


def create_dataset(source_directory, directory, count):
    "Fill ten class directories with `count` copies of the source JPEGs."
    sources = [
        path
        for path in sorted(source_directory.rglob("*"))
        if path.suffix.lower() in (".jpg", ".jpeg")
    ]
    if not sources:
        sys.exit(f"Expected JPEG files under {source_directory}, found none.")
    paths = [directory / str(index % 10) / f"{index}.jpg" for index in range(count)]
    for index, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        shutil.copyfile(sources[index % len(sources)], path)


def posterize(image):
    return ImageOps.posterize(image, 4)


def make_blocks_loader(directory, workload="crop", **options):
    item_tfms = [blocks.RandomResizedCrop(224, scale=(0.08, 1.0)), blocks.Flip()]
    item_tfms += [posterize] if workload == "function" else []
    batch_tfms = blocks.aug_transforms() if workload == "augment" else []
    block = blocks.DataBlock(
        (blocks.ImageBlock, blocks.CategoryBlock),
        get_items=blocks.get_image_files,
        splitter=blocks.IndexSplitter([0]),
        get_y=blocks.parent_labeler,
        item_tfms=item_tfms,
        batch_tfms=[*batch_tfms, blocks.Normalize(*blocks.imagenet_stats)],
    )
    return block.databunch(directory, **{"bs": BATCH_SIZE, "seed": 0} | options).train_dl


def make_tensor_loader(directory, **options):
    "CIFAR-10's shape and recipe: 50,000 tensors of 32 pixels, padded, cropped and flipped."
    images = torch.randint(256, (50_000, 3, 32, 32), dtype=torch.uint8)
    tfms = [blocks.RandomCrop(32, 4), blocks.Flip(), blocks.Normalize(*blocks.imagenet_stats)]
    source = blocks.DataSource.from_tensors((images, torch.randint(10, (len(images),))))
    return source.databunch(**{"bs": 512, "seed": 0, "after_item": tfms} | options).train_dl


class TorchvisionLoader:
    "Persistent workers send bytes through pinned memory, and the GPU normalizes them."

    def __init__(self, directory, workload="crop", decoder="pillow"):
        from torchvision.datasets import ImageFolder
        from torchvision.transforms import v2

        transforms = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
        transforms += [posterize] if workload == "function" else []
        if decoder == "pillow":
            dataset = ImageFolder(directory, v2.Compose([*transforms, v2.PILToTensor()]))
        else:
            decode = partial(importlib.import_module(decoder).decode_image, mode="RGB")
            dataset = ImageFolder(directory, v2.Compose(transforms), loader=decode)
        options = {
            "num_workers": len(os.sched_getaffinity(0)),
            "persistent_workers": True,
            "pin_memory": True,
        }
        self.loader = torch.utils.data.DataLoader(
            dataset, BATCH_SIZE, True, drop_last=True, **options
        )
        self.mean, self.std = 255 * torch.tensor(blocks.imagenet_stats).view(2, 3, 1, 1).cuda()

    def __iter__(self):
        for x, y in self.loader:
            x = x.cuda(non_blocking=True).float().sub_(self.mean).div_(self.std)
            yield x, y.cuda(non_blocking=True)


def make_resident_batches(directory):
    "One batch that is already on the device, repeated: the ceiling for training."
    x = torch.randn(BATCH_SIZE, 3, 224, 224, device="cuda")
    x = x.to(torch.bfloat16, memory_format=torch.channels_last)
    return [(x, torch.randint(10, (BATCH_SIZE,), device="cuda"))] * 100


def make_training_step():
    "Return one SGD step of ResNet-18 in bfloat16 and channels-last, already warmed up."
    from torchvision.models import resnet18

    torch.backends.cudnn.benchmark = True
    model = resnet18(num_classes=10).cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def train_step(x, y):
        with torch.autocast("cuda", torch.bfloat16):
            logits = model(x.contiguous(memory_format=torch.channels_last))
            torch.nn.functional.cross_entropy(logits, y).backward()
        optimizer.step()
        optimizer.zero_grad()

    for x, y in make_resident_batches(None)[:5]:
        train_step(x, y)
    return train_step


LOADERS = {
    "blocks": make_blocks_loader,
    "tensors": make_tensor_loader,
    "torchvision": TorchvisionLoader,
    "ceiling": make_resident_batches,
}


def limit_cores(count):
    "Restrict every thread of this process, and its future children, to the first `count` cores."
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, CORES[:count])


def time_epochs(
    directory, loader="blocks", epoch_count=2, train=False, max_batches=None, **options
):
    """Print each epoch's images a second, the first with set-up, and the last's time in `next()`.

    `cores` limits the cores from the start, and `later_cores` from the second epoch on.
    """
    limit_cores(options.pop("cores", None))
    later_cores = options.pop("later_cores", None)
    consume = make_training_step() if train else lambda x, y: None
    if train and loader == "blocks":
        options |= {"dtype": torch.bfloat16, "channels_last": True}
    torch.zeros(1, device="cuda").cpu()
    start, rates = time.perf_counter(), []
    batches = LOADERS[loader](directory, **options)
    for _ in range(epoch_count):
        image_count, waits, request_time = 0, [], time.perf_counter()
        for x, y in itertools.islice(batches, max_batches):
            waits.append(1000 * (time.perf_counter() - request_time))
            assert x.is_cuda and len(x) == len(y), (x.device, x.shape, y.shape)
            consume(x, y)
            image_count, request_time = image_count + len(x), time.perf_counter()
        torch.cuda.synchronize()
        rates.append(round(image_count / (time.perf_counter() - start)))
        if later_cores:
            limit_cores(later_cores)
        start = time.perf_counter()
    median, mean = statistics.median(waits[1:]), statistics.mean(waits[1:])
    print(f"{rates} images/s; next() {median:.2f} ms median, {mean:.2f} mean", flush=True)


def list_timings():
    "Return the options of `time_epochs` for each row of each section."
    peer = {"loader": "torchvision"}
    tuned_peer = peer | {"decoder": "torchcodec.decoders"}
    uncached, on_gpu = {"cache": False}, {"cache": False, "decoder": "cuda"}
    in_ram = {"epoch_count": 4}
    resident = {"cache": "device", "renderer": "cuda", "epoch_count": 5, "later_cores": 1}
    counts = [count for count in (1, 4, 8, 16, 32) if count < len(CORES)]
    training = [
        *({"loader": "ceiling"}, tuned_peer, uncached, on_gpu),
        *(
            {"workload": "augment", "later_cores": 4, "epoch_count": 3} | o
            for o in ({}, {"cache": "device"})
        ),
    ]
    return {
        "files": [peer, tuned_peer, uncached, on_gpu],
        "scaling": [uncached | {"cores": count, "max_batches": 6 * count} for count in counts],
        "ram": [in_ram | {"renderer": renderer} for renderer in ("cpu", "cuda")],
        "device": [resident, resident | {"workload": "augment"}, resident | {"loader": "tensors"}],
        "function": [options | {"workload": "function"} for options in (peer, uncached, {})],
        "training": [options | {"train": True} for options in training],
    }


def compile_kernels(directory, workload, **options):
    "Build a batch in each output format, so that no timing includes a compilation."
    for output in ({}, {"dtype": torch.bfloat16, "channels_last": True}):
        make_blocks_loader(directory, workload, bs=32, **options, **output).one_batch()
    make_blocks_loader(directory, workload, bs=32, cache=False, **options).one_batch()
    make_tensor_loader(directory, **options).one_batch()


def run_notebook(path):
    "Run the code cells of the notebook at `path`."
    namespace = {"__name__": "__main__"}
    for index, cell in enumerate(json.loads(Path(path).read_text())["cells"]):
        if cell["cell_type"] == "code":
            exec(compile("".join(cell["source"]), f"{path}, cell {index}", "exec"), namespace)
    print("passed", Path(path).name, flush=True)


def run_processes(*functions):
    "Run `functions` at once, each in a fork that has not used CUDA, and return the failure count."
    processes = [multiprocessing.get_context("fork").Process(target=f) for f in functions]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return sum(process.exitcode != 0 for process in processes)


def run_sanitizer():
    "Run the renderers' notebook under compute-sanitizer, with every tensor in its own allocation."
    script = f"from benchmarks.cuda import run_notebook; run_notebook({str(NOTEBOOKS[0])!r})"
    command = ["compute-sanitizer", "--error-exitcode=1", sys.executable, "-c", script]
    subprocess.run(command, check=True, env=os.environ | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"})


def describe_machine():
    print(
        f"{torch.cuda.get_device_name()}, {len(CORES)} cores, torch {torch.__version__}", flush=True
    )


def main():
    timings = list_timings()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("sections", nargs="*", choices=["checks", "sanitizer", *timings])
    parser.add_argument("--count", type=int, default=25_601, help="number of files in an epoch")
    arguments = parser.parse_args()
    sections = arguments.sections or ["checks", "sanitizer", *timings]
    if run_processes(describe_machine):
        sys.exit("Expected a CUDA device, but PyTorch finds none.")
    with tempfile.TemporaryDirectory() as directory:
        create_dataset(arguments.directory, Path(directory), arguments.count)
        compilations = [
            partial(compile_kernels, directory, workload, renderer=renderer)
            for workload in ("crop", "augment")
            for renderer in ("cpu", "cuda")
        ]
        checks = [partial(run_notebook, path) for path in NOTEBOOKS if "checks" in sections]
        checks += [run_sanitizer] * ("sanitizer" in sections)
        failure_count = run_processes(*compilations, *checks)
        for section in sections:
            for options in timings.get(section, []):
                print(section, json.dumps(options), end=": ", flush=True)
                failure_count += run_processes(partial(time_epochs, directory, **options))
    sys.exit(failure_count and f"{failure_count} checks or timings failed.")


if __name__ == "__main__":
    main()

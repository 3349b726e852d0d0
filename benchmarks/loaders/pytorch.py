"What the peers that use PyTorch's `DataLoader` share."

from functools import partial

import torch
from torch.utils.data import DataLoader, default_collate

from benchmarks.annotated import read_boxes
from benchmarks.workloads import BATCH_SIZE, CORES, MEAN, STD

make_dataloader = partial(
    DataLoader, batch_size=BATCH_SIZE, shuffle=True, drop_last=True, num_workers=CORES
)


class NormalizedLoader:
    "Workers send bytes, a quarter of the size of floats, and this converts them."

    def __init__(self, loader, convert_targets=lambda y: y):
        self.loader, self.convert_targets = loader, convert_targets
        self.mean, self.std = 255 * torch.tensor([MEAN, STD]).view(2, 3, 1, 1)
        torch.set_num_threads(1)  # the workers have the cores, and idle OpenMP threads spin

    def __iter__(self):
        for x, y in self.loader:
            yield x.float().sub_(self.mean).div_(self.std), self.convert_targets(y)


class MappedDataset(torch.utils.data.Dataset):
    def __init__(self, items, load):
        self.items, self.load = items, load

    def __len__(self):
        return len(self.items)

    def __getitem__(self, i):
        return self.load(self.items[i])


def make_mask_loader(directory, load):
    "Return a loader whose workers send masks as uint8."
    dataset = MappedDataset(sorted(directory.glob("images/train/*/*.jpg")), load)
    return NormalizedLoader(make_dataloader(dataset, persistent_workers=True), torch.Tensor.long)


def collate_boxes(items):
    images, *targets = zip(*items, strict=True)
    return default_collate(images), list(zip(*targets, strict=True))


def make_box_loader(directory, load):
    "Return a loader whose workers send boxes as arrays, to avoid a shared segment per tensor."

    def convert_targets(targets):
        return [{"boxes": torch.from_numpy(b), "labels": torch.from_numpy(n)} for b, n in targets]

    dataset = MappedDataset(read_boxes(directory), load)
    return NormalizedLoader(
        make_dataloader(dataset, persistent_workers=True, collate_fn=collate_boxes), convert_targets
    )

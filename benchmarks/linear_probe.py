"Accuracy of a linear probe on a pretrained ResNet-18, fed by blocks and by torchvision."

import os
from pathlib import Path

import timm
import torch
from sklearn.linear_model import LogisticRegression
from torchvision import datasets, transforms

import blocks

TRAINING_EPOCHS = 2


def with_blocks(path):
    data = blocks.DataBlock(
        blocks=(blocks.ImageBlock, blocks.CategoryBlock),
        get_items=blocks.get_image_files,
        splitter=blocks.GrandparentSplitter(),
        get_y=blocks.parent_labeler,
        item_tfms=[blocks.RandomResizedCrop(224), blocks.Flip()],
        batch_tfms=blocks.Normalize(*blocks.imagenet_stats),
    ).databunch(path, bs=32, seed=0, device="cpu")
    return data.train_dl, data.valid_dl


def with_torchvision(path):
    def make_loader(split, *tfms):
        final_tfms = [transforms.ToTensor(), transforms.Normalize(*blocks.imagenet_stats)]
        dataset = datasets.ImageFolder(path / split, transforms.Compose([*tfms, *final_tfms]))
        return torch.utils.data.DataLoader(dataset, 32, shuffle=split == "train")

    return (
        make_loader("train", transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()),
        make_loader("val", transforms.Resize(224), transforms.CenterCrop(224)),
    )


@torch.inference_mode()
def extract_features(model, loaders):
    xs, ys = zip(*((model(x), y) for loader in loaders for x, y in loader), strict=True)
    return torch.cat(xs).numpy(), torch.cat(ys).numpy()


if __name__ == "__main__":
    torch.manual_seed(0)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    for loaders in (with_blocks, with_torchvision):
        train, valid = loaders(Path(os.environ["BLOCKS_DATA"]) / "imagewoof")
        probe = LogisticRegression(max_iter=1000).fit(
            *extract_features(model, [train] * TRAINING_EPOCHS)
        )
        print(f"{loaders.__name__}: {probe.score(*extract_features(model, [valid])):.1%}")

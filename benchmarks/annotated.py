"Build, read and check the images with masks and boxes."

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from PIL import Image

CODES = ["background", "pet", "border"]


def get_mask_path(photo: Path) -> Path:
    return photo.parents[3] / "masks" / f"{photo.parts[-3]}-{photo.stem}.png"


def write_labels(data: Path, directory: Path) -> None:
    "Scale a real trimap and a real image's COCO boxes to each image in `directory/images`."
    trimaps = sorted((data / "pets/trimaps").glob("*.png"))
    coco = json.loads((data / "tiny_coco/instances_train2017_small.json").read_bytes())
    (directory / "masks").mkdir()
    images, boxes = [], []
    for index, photo in enumerate(sorted(directory.glob("images/*/*/*.jpg"))):
        with Image.open(photo) as image, Image.open(trimaps[index % len(trimaps)]) as trimap:
            width, height = image.size
            mask = trimap.resize(image.size, Image.Resampling.NEAREST)
        mask = mask.point(lambda value: {1: 1, 3: 2}.get(value, 0))
        mask.save(get_mask_path(photo))
        name = photo.relative_to(directory / "images").as_posix()
        images.append({"id": index, "file_name": name, "width": width, "height": height})
        source_image = coco["images"][index % len(coco["images"])]
        scale = [width / source_image["width"], height / source_image["height"]] * 2
        for annotation in coco["annotations"]:
            if annotation["image_id"] == source_image["id"] and not annotation["iscrowd"]:
                box = [
                    side * factor for side, factor in zip(annotation["bbox"], scale, strict=True)
                ]
                label = {
                    "id": len(boxes),
                    "image_id": index,
                    "category_id": annotation["category_id"],
                }
                boxes.append(label | {"bbox": box})
    coco_content = {"images": images, "annotations": boxes, "categories": coco["categories"]}
    (directory / "boxes.json").write_text(json.dumps(coco_content))


def read_boxes(directory: Path) -> list[tuple[Path, list[list[float]], list[int]]]:
    "Return each training image's path, its boxes as corners, and their labels."
    coco = json.loads((directory / "boxes.json").read_bytes())
    boxes, labels = defaultdict(list), defaultdict(list)
    for annotation in coco["annotations"]:
        x, y, width, height = annotation["bbox"]
        boxes[annotation["image_id"]].append([x, y, x + width, y + height])
        labels[annotation["image_id"]].append(annotation["category_id"])
    return [
        (directory / "images" / image["file_name"], boxes[image["id"]], labels[image["id"]])
        for image in coco["images"]
        if image["file_name"].startswith("train")
    ]


def check_masks(masks: Any, size: int) -> None:
    assert (masks.shape[1:], str(masks.dtype)) == ((size, size), "torch.int64"), "not masks"
    assert set(masks.unique().tolist()) - {-100} == {0, 1, 2}, "the masks have other values"


def check_boxes(targets: Any, size: int) -> None:
    assert sum(len(target["boxes"]) for target in targets) > len(targets), "too few boxes"
    for target in targets:
        boxes = target["boxes"]
        assert len(boxes) == len(target["labels"]), "boxes and labels differ in number"
        assert (boxes[:, 2:] > boxes[:, :2]).all(), "a box has no area"
        assert ((boxes >= 0) & (boxes <= size)).all(), "a box is not clipped"

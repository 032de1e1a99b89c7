#!/usr/bin/env python3
"""Checks `retinanet` against MONAI, on weights that come from a formula. Needs torch, torchvision and monai 1.6."""

import argparse
import csv
import importlib
import math
import sys
from pathlib import Path
from typing import Any


def detector_of(window: tuple[int, int, int]) -> Any:
    """With the settings of the bundle lung_nodule_ct_detection."""
    package = "monai.apps.detection."
    networks = importlib.import_module(package + "networks.retinanet_network")
    resnet = importlib.import_module("monai.networks.nets.resnet")
    backbone = resnet.resnet50(spatial_dims=3, n_input_channels=1, conv1_t_stride=[2, 2, 1], conv1_t_size=[7, 7, 7])
    network = networks.RetinaNet(
        3, 1, 3, networks.resnet_fpn_feature_extractor(backbone, 3, False, [1, 2]), [16, 16, 8]
    )
    for number, (name, tensor) in enumerate(
        sorted(i for i in network.state_dict().items() if i[1].is_floating_point())
    ):
        tensor.copy_(weight(name, number, tensor.shape))
    anchors = importlib.import_module(package + "utils.anchor_utils").AnchorGeneratorWithAnchorShape(
        [1, 2, 4], [[6, 8, 4], [8, 6, 5], [10, 10, 6]]
    )
    detector = importlib.import_module(package + "networks.retinanet_detector").RetinaNetDetector(network, anchors)
    detector.set_box_selector_parameters(0.02, 1000, 0.22, 300)
    detector.set_sliding_window_inferer(window, overlap=0.25)
    return detector.eval()


def scattered(number: int, shape: Any) -> Any:
    """From -1 to 1. tests/nn/retinanet_test.cpp has the same formulas."""
    places = importlib.import_module("torch").arange(math.prod(shape)).double()
    return ((places * places * 0.6180339887 + number * 0.37).frac() * 2 - 1).view(shape)


def weight(name: str, number: int, shape: Any) -> Any:
    values = scattered(number, shape)
    if len(shape) > 1:
        return values * math.sqrt(6 / math.prod(shape[1:])) * (0.2 if "bbox_reg" in name else 1)
    if name.endswith(("weight", "running_var")):
        return 1 + 0.3 * values
    return 0.1 * values - (4 if "cls_logits" in name else 0)


def print_expected() -> None:
    torch, monai = importlib.import_module("torch"), importlib.import_module("monai")
    for size in ((33, 30, 13), (86, 56, 40)):
        hu = (scattered(0, size[::-1]) * 700 - 400).round().float().permute(2, 1, 0)
        image = monai.data.MetaTensor(hu[None], torch.diag(torch.tensor([-0.8, -0.8, 2, 1], dtype=torch.double)))
        for step in (
            monai.transforms.Orientation("RAS"),
            monai.transforms.Spacing((0.703125, 0.703125, 1.25)),
            monai.transforms.ScaleIntensityRange(-1024, 300, 0, 1, clip=True),
        ):
            image = step(image)
        with torch.no_grad():
            found = detector_of((64, 64, 64))([image.as_tensor()], use_inferer=image.numel() >= 64**3)[0]
        print(f"{size}: {len(found['boxes'])} boxes")
        for box, score in zip(found["boxes"][:5].tolist(), found["labels_scores"].tolist(), strict=False):
            print("{" + ", ".join(f"{value:.3f}" for value in box) + f", {score:.4f}}},")


def marks(path: Path) -> list[list[float]]:
    with path.open() as file:
        return [
            [float(row[key]) for key in ("coordX", "coordY", "coordZ", "probability")] for row in csv.DictReader(file)
        ]


def compare(ours: Path, theirs: Path) -> None:
    """Ours are those of MONAI's marks that lie in the lungs."""
    known = marks(theirs)
    pairs = [(mark, min(known, key=lambda other: math.dist(mark[:3], other[:3]))) for mark in marks(ours)]
    distance = max(math.dist(a[:3], b[:3]) for a, b in pairs)
    difference = max(abs(a[3] - b[3]) for a, b in pairs)
    print(f"{len(pairs)} marks: at most {distance:.4f} mm and {difference:.6f} in score from MONAI's")
    sys.exit(distance > 0.5 or difference > 0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--save", type=Path, help="have MONAI save the weights to this model.pt")
    action.add_argument("--expected", action="store_true", help="print the boxes that the tests expect")
    action.add_argument("--compare", type=Path, nargs=2, metavar=("OURS", "MONAI"), help="two tables of findings")
    args = parser.parse_args()
    if args.save:
        importlib.import_module("torch").save(detector_of((512, 512, 192)).network.state_dict(), args.save)
    elif args.expected:
        print_expected()
    else:
        compare(*args.compare)


if __name__ == "__main__":
    main()

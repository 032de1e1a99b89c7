"""MONAI's lung nodule detector with the settings of its bundle, on weights that come from a formula."""

import math
from pathlib import Path
from typing import Any

import monai
import SimpleITK as itk
import torch
from monai.apps.detection.networks.retinanet_detector import RetinaNetDetector
from monai.apps.detection.networks.retinanet_network import RetinaNet, resnet_fpn_feature_extractor
from monai.apps.detection.utils.anchor_utils import AnchorGeneratorWithAnchorShape

from peers import has_bf16, serve
from peers.scans import read

WINDOW = (512, 512, 192)


def scattered(number: int, shape: Any) -> Any:
    """From -1 to 1. tests/nn/retinanet_test.cpp has the same formulas."""
    places = torch.arange(math.prod(shape)).double()
    return ((places * places * 0.6180339887 + number * 0.37).frac() * 2 - 1).view(shape)


def weight(name: str, number: int, shape: Any) -> Any:
    values = scattered(number, shape)
    if len(shape) > 1:
        return values * math.sqrt(6 / math.prod(shape[1:])) * (0.2 if "bbox_reg" in name else 1)
    if name.endswith(("weight", "running_var")):
        return 1 + 0.3 * values
    return 0.1 * values - (4 if "cls_logits" in name else 0)


def detector_of(window: tuple[int, int, int]) -> Any:
    body = monai.networks.nets.resnet50(n_input_channels=1, conv1_t_stride=[2, 2, 1], conv1_t_size=[7, 7, 7])
    network = RetinaNet(3, 1, 3, resnet_fpn_feature_extractor(body, 3, False, [1, 2]), [16, 16, 8])
    tensors = sorted(item for item in network.state_dict().items() if item[1].is_floating_point())
    for number, (name, tensor) in enumerate(tensors):
        tensor.copy_(weight(name, number, tensor.shape))
    detector = RetinaNetDetector(
        network, AnchorGeneratorWithAnchorShape([1, 2, 4], [[6, 8, 4], [8, 6, 5], [10, 10, 6]])
    )
    detector.set_box_selector_parameters(0.02, 1000, 0.22, 300)
    detector.set_sliding_window_inferer(window, overlap=0.25)
    return detector.eval()


def find_boxes(hu: Any, voxel_to_lps: Any, window: tuple[int, int, int], bf16: bool) -> tuple[Any, Any]:
    """From [x, y, z] voxels: what MONAI finds, and the matrix that takes its voxels to LPS."""
    flip = torch.diag(torch.tensor([-1, -1, 1, 1], dtype=torch.double))
    image = monai.transforms.Compose(
        [
            monai.transforms.Orientation("RAS", labels=None),
            monai.transforms.Spacing((0.703125, 0.703125, 1.25)),
            monai.transforms.ScaleIntensityRange(-1024, 300, 0, 1, clip=True),
        ]
    )(monai.data.MetaTensor(hu[None].float(), flip @ voxel_to_lps.double()))
    detector = detector_of(window)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        found = detector([image.as_tensor()], use_inferer=image.numel() >= math.prod(window))[0]
    return found, flip @ image.affine


def marks_in(scan: str, bf16: bool) -> list[list[float]]:
    """x, y, z in LPS, and the score."""
    image = read(scan)
    matrix = torch.eye(4, dtype=torch.double)
    matrix[:3, :3] = torch.tensor(image.GetDirection()).double().view(3, 3) * torch.tensor(image.GetSpacing())
    matrix[:3, 3] = torch.tensor(image.GetOrigin())
    hu = torch.from_numpy(itk.GetArrayFromImage(image)).permute(2, 1, 0).clamp(min=-1024)
    found, to_lps = find_boxes(hu, matrix, WINDOW, bf16)
    centres = found["boxes"].double().view(-1, 2, 3).mean(1) @ to_lps[:3, :3].T + to_lps[:3, 3]
    return [[*centre, score] for centre, score in zip(centres.tolist(), found["labels_scores"].tolist(), strict=True)]


def search(scan: str) -> None:
    marks_in(scan, has_bf16())


def save_weights(path: str | Path) -> None:
    torch.save(detector_of(WINDOW).network.state_dict(), path)


if __name__ == "__main__":
    serve(search, save_weights)

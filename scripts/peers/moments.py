"""The search of `moments`, by the paper's steps in turn, in NumPy and OpenCV."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.polynomial.hermite_e import hermeval
from safetensors.numpy import load_file

from peers import serve
from peers.cases import lungs_of


def nodule_windows(model: dict[str, Any], sigma_share: float, hu: Any, lungs: Any) -> int:
    responses = []
    inside = np.flatnonzero(lungs)
    for support in (3, 5, 7):
        t = np.arange(-(support // 2), support // 2 + 1) / (sigma_share * support)
        lines = [hermeval(-t, [0] * order + [1]) * np.exp(-t * t / 2) for order in range(1, 9)]
        lines = [line / np.linalg.norm(line) for line in lines]
        responses += [cv2.sepFilter2D(hu, -1, x, y).take(inside) for y in lines for x in lines]
    points = model["axes"] @ (np.stack(responses) - model["mean"].T)
    classes = model["clusters"][:, 0]
    centres = model["centres"][classes >= 0]
    nearest = ((centres**2).sum(1, keepdims=True) - 2 * centres @ points).argmin(0)
    pixels = np.zeros(hu.shape, np.float32)
    pixels.flat[inside] = classes[classes >= 0][nearest]
    return sum(int((cv2.blur(pixels, (side, side))[::3, ::3] > 0.63).sum()) for side in (6, 18))


def search(model: str, case: str) -> None:
    weights = load_file(f"{model}/model.safetensors")
    sigma_share = json.loads(Path(model, "model.json").read_text())["config"]["kernels.sigma_share"]
    hu, labels, _ = lungs_of(case, 2)
    for values, lungs in zip(hu, np.isin(labels, (1, 2)), strict=True):
        if lungs.any():
            nodule_windows(weights, sigma_share, values.astype("float32"), lungs)


if __name__ == "__main__":
    serve(search)

"""Training and searching with the networks, in PyTorch's faster precision and memory layout."""

import itertools
import math

import torch
from safetensors.torch import load_file

from peers import has_bf16, seconds_a_step, serve
from peers.cases import lungs_of
from peers.networks import NETWORKS, F, Layers


def train(method: str, model: str, crop: str, batch: str, steps: str) -> float:
    """On noise, so nothing is read or augmented, and without the false-positive stages of the papers' methods."""
    layers = Layers(load_file(f"{model}/model.safetensors"), training=True)
    if method in ("rpn", "dbpndnet", "3dmnet"):
        optimizer = torch.optim.SGD(layers.parameters, 1e-6, 0.9, fused=True)
    else:
        optimizer = torch.optim.AdamW(layers.parameters, 1e-6, fused=True)
    inputs = torch.randn(int(batch), 1, *[int(crop)] * (2 if method == "yolo2d" else 3))

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16()):
            loss = sum(output.float().mean() for output in NETWORKS[method](layers, inputs))
        torch.autograd.backward(loss)
        optimizer.step()

    return seconds_a_step(step, int(steps))


def search(method: str, model: str, case: str) -> None:
    """Over the lungs' box, in the paper's tiles or in slices. Nothing is decoded, measured or written."""
    weights = load_file(f"{model}/model.safetensors")
    layers = Layers(weights, training=False)
    planar = method == "yolo2d"
    hu, _, spacing = lungs_of(case, 2 if planar else 0)
    volume = (torch.from_numpy(hu).float().clamp(-1200, 600) + 300) / 900
    if planar:
        size = [
            math.ceil(count * step / 0.865 / 32) * 32 for count, step in zip(hu.shape[1:], spacing[1:], strict=True)
        ]
        inputs = list(F.interpolate(volume[:, None], size, mode="bilinear").split(4))
    else:
        side = int(weights["shape.crop_and_batch"][0])
        core = side - 2 * max(4, side // 64 * 4)
        volume = F.interpolate(volume[None, None], scale_factor=spacing, mode="trilinear")
        starts = [range(0, 1 if count <= side else count, core) for count in volume.shape[2:]]
        volume = F.pad(volume, [0, side] * 3)
        inputs = [volume[..., z : z + side, y : y + side, x : x + side] for z, y, x in itertools.product(*starts)]
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=has_bf16()):
        for tile in inputs:
            NETWORKS[method](layers, tile)


if __name__ == "__main__":
    serve(train, search)

"""Training and searching with the networks, in PyTorch's faster precision and memory layout."""

import itertools
import math

import torch
from safetensors.torch import load_file

from peers import has_bf16, seconds_a_step, serve
from peers.cases import lungs_of
from peers.networks import NETWORKS, F, Layers, Tensor

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BF16 = DEVICE == "cuda" or has_bf16()
wait = torch.get_device_module(DEVICE).synchronize


def train(method: str, model: str, crop: str, batch: str, steps: str) -> float:
    """On noise, so nothing is read or augmented, and without the false-positive stages of the papers' methods."""
    torch.backends.cudnn.benchmark = True
    layers = Layers(load_file(f"{model}/model.safetensors", DEVICE), training=True)
    if method in ("rpn", "dbpndnet", "3dmnet"):
        optimizer = torch.optim.SGD(layers.parameters, 1e-6, 0.9, fused=True)
    else:
        optimizer = torch.optim.AdamW(layers.parameters, 1e-6, fused=True)
    inputs = torch.randn(int(batch), 1, *[int(crop)] * (2 if method == "yolo2d" else 3), device=DEVICE)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=BF16):
            loss = sum(output.float().mean() for output in NETWORKS[method](layers, inputs))
        torch.autograd.backward(loss)
        optimizer.step()

    return seconds_a_step(step, int(steps), wait)


def tiles_of(case: str, planar: bool, side: int) -> list[Tensor]:
    """Of the lungs' box: the paper's tiles, or a few slices at a time."""
    hu, _, spacing = lungs_of(case, 2 if planar else 0)
    volume = (torch.from_numpy(hu).to(DEVICE).float().clamp(-1200, 600) + 300) / 900
    if planar:
        size = [
            math.ceil(count * step / 0.865 / 32) * 32 for count, step in zip(hu.shape[1:], spacing[1:], strict=True)
        ]
        return list(F.interpolate(volume[:, None], size, mode="bilinear").split(32 if DEVICE == "cuda" else 4))
    core = side - 2 * max(4, side // 64 * 4)
    volume = F.interpolate(volume[None, None], scale_factor=spacing, mode="trilinear")
    starts = [range(0, 1 if count <= side else count, core) for count in volume.shape[2:]]
    volume = F.pad(volume, [0, side] * 3)
    return [volume[..., z : z + side, y : y + side, x : x + side] for z, y, x in itertools.product(*starts)]


def search(method: str, model: str, *cases: str) -> None:
    """Nothing is decoded, measured or written."""
    weights = load_file(f"{model}/model.safetensors", DEVICE)
    layers, side = Layers(weights, training=False), int(weights["shape.crop_and_batch"][0])
    for case in cases:
        tiles = tiles_of(case, method == "yolo2d", side)
        with torch.inference_mode(), torch.autocast(DEVICE, torch.bfloat16, enabled=BF16):
            for tile in tiles:
                NETWORKS[method](layers, tile)
    wait()


if __name__ == "__main__":
    serve(train, search)

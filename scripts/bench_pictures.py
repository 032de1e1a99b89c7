#!/usr/bin/env python3
"""Times `classify` and `texture` beside the same jobs in plain fp32 PyTorch, in one run.

Run it on a quiet machine, with a Python that has torch, safetensors and opencv-python.
"""

import argparse
import importlib
import math
import tempfile
import time
from pathlib import Path
from typing import Any

from bench import BIN, run
from bench_methods import our_step_seconds, seconds_of, stored

torch = importlib.import_module("torch")
cv2 = importlib.import_module("cv2")
nn, functional = torch.nn, torch.nn.functional

BATCH = 16
PICTURES = 2000
TEXTURE_STEPS = 40


def classifier() -> Any:
    layers = []
    for inputs, kernel, stride, padding in ((3, 3, 2, 0), (16, 4, 1, 1), (16, 5, 1, 0)):
        layers += [nn.Conv2d(inputs, 16, kernel, stride, bias=False), nn.BatchNorm2d(16), nn.PReLU(16)]
        layers.append(nn.MaxPool2d(3, 2, padding))
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(16 * 11 * 11, 2))


def read_pictures(files: list[Path]) -> Any:
    return torch.stack([torch.from_numpy(cv2.imread(str(file))) for file in files]).permute(0, 3, 1, 2).contiguous()


def compare_classifiers(exemplar: Path, work: Path) -> None:
    source = cv2.resize(cv2.imread(str(exemplar)), (512, 512))
    files = [work / f"{i}.png" for i in range(PICTURES)]
    for i, file in enumerate(files):
        cv2.imwrite(str(file), source[i // 10 :, i % 10 * 20 :][:227, :227])
    (work / "labels.csv").write_text("file,label,patient_id\n" + "".join(f"{i}.png,{i % 2},{i}\n" for i in range(200)))
    config = BIN.parent.parent / "configs/classify/bn-prelu.toml"
    model = work / "model"
    train = ("train", "--config", config, "--data", work, "--out", model, "--set=train.max_steps=300")
    run(BIN / "nodulekit", "classify", *train, "--set=train.steps_per_metrics_row=1", "--quiet")
    ours = our_step_seconds(model)

    network, pictures = classifier(), read_pictures(files[:200])
    optimizer = torch.optim.SGD(network.parameters(), 1e-3, 0.9, weight_decay=5e-4)

    def step() -> None:
        chosen = torch.randint(len(pictures), (BATCH,))
        batch = torch.stack([pictures[i].rot90(int(i) % 4, (1, 2)) for i in chosen]) / 127.5 - 1
        optimizer.zero_grad()
        functional.cross_entropy(network(batch), chosen % 2).backward()
        optimizer.step()

    peer = seconds_of(step, 60)
    print(f"classify train: {BATCH / ours:.0f} samples/s, PyTorch {BATCH / peer:.0f}, {peer / ours:.1f}x", flush=True)

    ours = run(BIN / "nodulekit", "classify", "predict", work, "--model", model).seconds
    start = time.perf_counter()
    with torch.inference_mode():
        for first in range(0, PICTURES, BATCH):
            network.eval()(read_pictures(files[first : first + BATCH]) / 127.5 - 1).softmax(1)
    peer = time.perf_counter() - start
    print(
        f"classify predict: {PICTURES} pictures in {ours:.1f} s, PyTorch {peer:.1f} s, {peer / ours:.1f}x", flush=True
    )


def vgg_maps(weights: dict[str, Any], x: Any) -> list[Any]:
    """relu1_1, pool1, pool2, relu3_1 and relu4_1."""
    maps = []
    for place in (0, 2, 5, 7, 10, 12, 14, *((17,) if "features.17.weight" in weights else (16, 19))):
        if place in (17, 19):
            x = functional.avg_pool2d(x, 2)
        x = functional.conv2d(
            x, weights[f"features.{place}.weight"], weights[f"features.{place}.bias"], padding=1
        ).relu()
        if place in (2, 7):
            x = functional.avg_pool2d(x, 2)
        if place in (0, 2, 7, 10, 17, 19):
            maps.append(x)
    return maps


def statistics_of(maps: list[Any]) -> list[Any]:
    """Two Gram matrices and the deep correlation."""
    spectrum = torch.fft.rfft2(maps[2], (96, 96))
    correlation = torch.fft.irfft2(spectrum * spectrum.conj()).roll((28, 28), (2, 3))[..., :57, :57]
    return [x[0].flatten(1) @ x[0].flatten(1).T / math.prod(x.shape[2:]) for x in maps[1:3]] + [correlation]


def smoothness(x: Any) -> Any:
    variance = functional.avg_pool2d(x * x, 3, 1) - functional.avg_pool2d(x, 3, 1) ** 2 + 1
    neighbours = (x[..., :-2, 1:-1], x[..., 2:, 1:-1], x[..., 1:-1, :-2], x[..., 1:-1, 2:])
    likeness = sum(torch.exp((x[..., 1:-1, 1:-1] - other) ** 2 / (-2 * variance)) for other in neighbours)
    return (variance * torch.log(likeness / 4)).mean()


def compare_textures(exemplar: Path, vgg: Path, work: Path) -> None:
    command = ("texture", exemplar, "--weights", vgg, "--out", work / "texture", "--size=224x224")
    ours = run(BIN / "nodulekit", *command, f"--set=optimise.steps={TEXTURE_STEPS}", "--quiet").seconds

    weights = stored(vgg, "pt")[0]
    known = vgg_maps(weights, functional.interpolate(read_pictures([exemplar]) / 255, (224, 224), mode="area"))
    targets = statistics_of(known)
    patches = [functional.unfold(x, 3)[0].T.contiguous() for x in known[3:]]
    units = [functional.normalize(rows) for rows in patches]
    picture = torch.rand(1, 3, 224, 224, requires_grad=True)

    def evaluate() -> None:
        maps = vgg_maps(weights, picture)
        loss = sum(functional.mse_loss(*pair) for pair in zip(statistics_of(maps), targets, strict=True))
        loss = loss - functional.mse_loss(maps[2], known[2]) - smoothness(maps[0])
        for x, rows, unit in zip(maps[3:], patches, units, strict=True):
            own = functional.unfold(x, 3)[0].T
            loss = loss + functional.mse_loss(own, rows[(own.detach() @ unit.T).argmax(1)])
        loss.backward()

    peer = TEXTURE_STEPS * seconds_of(evaluate, 7)
    print(f"texture: {TEXTURE_STEPS} steps in {ours:.1f} s, PyTorch {peer:.1f} s, {peer / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exemplar", type=Path, help="a square picture")
    parser.add_argument("vgg", type=Path, help="VGG's safetensors file")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        compare_classifiers(args.exemplar, Path(work))
        compare_textures(args.exemplar, args.vgg, Path(work))


if __name__ == "__main__":
    main()

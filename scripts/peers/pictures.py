"""`classify` and `texture` in PyTorch, in its faster memory layout and, for the classifiers, its faster precision."""

import math
from pathlib import Path
from typing import Any

import cv2
import torch
from safetensors.torch import load_file, save_file

from peers import has_bf16, seconds_a_step, serve

nn, F = torch.nn, torch.nn.functional
SIDES = {"bn-prelu": 227, "lenet5": 28, "alexnet": 227}
VGG_WIDTHS = {0: 64, 2: 64, 5: 128, 7: 128, 10: 256, 12: 256, 14: 256, 16: 256, 19: 512}


def classifier(name: str) -> Any:
    layers = []
    if name == "bn-prelu":
        for inputs, kernel, stride, padding in ((3, 3, 2, 0), (16, 4, 1, 1), (16, 5, 1, 0)):
            layers += [nn.Conv2d(inputs, 16, kernel, stride, bias=False), nn.BatchNorm2d(16), nn.PReLU(16)]
            layers.append(nn.MaxPool2d(3, 2, padding))
        layers += [nn.Flatten(), nn.Linear(16 * 11 * 11, 2)]
    elif name == "lenet5":
        for inputs, outputs in ((3, 20), (20, 50)):
            layers += [nn.Conv2d(inputs, outputs, 5), nn.ReLU(True), nn.MaxPool2d(2)]
        layers += [nn.Flatten(), nn.Linear(800, 500), nn.ReLU(True), nn.Linear(500, 2)]
    else:
        for convolution in (nn.Conv2d(3, 96, 11, 4), nn.Conv2d(96, 256, 5, padding=2, groups=2)):
            layers += [convolution, nn.ReLU(True), nn.LocalResponseNorm(5), nn.MaxPool2d(3, 2)]
        for inputs, outputs, groups in ((256, 384, 1), (384, 384, 2), (384, 256, 2)):
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1, groups=groups), nn.ReLU(True)]
        layers += [nn.MaxPool2d(3, 2), nn.Flatten()]
        for inputs in (256 * 6 * 6, 4096):
            layers += [nn.Linear(inputs, 4096), nn.ReLU(True), nn.Dropout()]
        layers.append(nn.Linear(4096, 2))
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def read_pictures(files: list[Path], side: int) -> Any:
    read: list[Any] = [cv2.imread(str(file)) for file in files]
    pictures = [cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA) for picture in read]
    return torch.stack([torch.from_numpy(picture) for picture in pictures]).permute(0, 3, 1, 2)


def train(name: str, folder: str, batch: str, steps: str) -> float:
    network, pictures = classifier(name), read_pictures(sorted(Path(folder).glob("*.png")), SIDES[name])
    optimizer = torch.optim.SGD(network.parameters(), 1e-5, 0.9, weight_decay=5e-4, fused=True)

    def step() -> None:
        chosen = torch.randint(len(pictures), (int(batch),))
        turned = torch.stack([pictures[i].rot90(int(i) % 4, (1, 2)).movedim(0, 2) for i in chosen]).movedim(3, 1)
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16()):
            loss = F.cross_entropy(network(turned / 127.5 - 1), chosen % 2)
        loss.backward()
        optimizer.step()

    return seconds_a_step(step, int(steps))


def predict(name: str, folder: str) -> None:
    network, files = classifier(name).eval(), sorted(Path(folder).glob("*.png"))
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=has_bf16()):
        for first in range(0, len(files), 16):
            network(read_pictures(files[first : first + 16], SIDES[name]) / 127.5 - 1).softmax(1)


def vgg_maps(weights: dict[str, Any], x: Any) -> list[Any]:
    """relu1_1, pool1, pool2, relu3_1 and relu4_1."""
    maps = []
    for place in VGG_WIDTHS:
        x = F.avg_pool2d(x, 2) if place == 19 else x
        x = F.conv2d(x, weights[f"features.{place}.weight"], weights[f"features.{place}.bias"], padding=1).relu()
        x = F.avg_pool2d(x, 2) if place in (2, 7) else x
        if place in (0, 2, 7, 10, 19):
            maps.append(x)
    return maps


def statistics_of(maps: list[Any], reach: int) -> list[Any]:
    """Two Gram matrices and the deep correlation."""
    spectrum = torch.fft.rfft2(maps[2], [math.ceil((count + reach) / 16) * 16 for count in maps[2].shape[2:]])
    correlation = torch.fft.irfft2(spectrum * spectrum.conj()).roll((reach, reach), (2, 3))
    grams = [x[0].flatten(1) @ x[0].flatten(1).T / math.prod(x.shape[2:]) for x in maps[1:3]]
    return [*grams, correlation[..., : 2 * reach + 1, : 2 * reach + 1]]


def smoothness(x: Any) -> Any:
    variance = F.avg_pool2d(x * x, 3, 1) - F.avg_pool2d(x, 3, 1) ** 2 + 1
    neighbours = (x[..., :-2, 1:-1], x[..., 2:, 1:-1], x[..., 1:-1, :-2], x[..., 1:-1, 2:])
    likeness = sum(torch.exp((x[..., 1:-1, 1:-1] - other) ** 2 / (-2 * variance)) for other in neighbours)
    return (variance * torch.log(likeness / 4)).mean()


def texture(exemplar: str, vgg: str, side: str, steps: str) -> None:
    """One loss and gradient a step, without L-BFGS. In fp32, since a line search cannot tell losses apart in bf16."""
    weights = load_file(vgg)
    known = vgg_maps(weights, read_pictures([Path(exemplar)], 224) / 255)
    shared = min(int(side), 224) // 4
    targets = statistics_of(known, shared // 2)
    patches = [F.unfold(x, 3)[0].T.contiguous() for x in known[3:]]
    units = [F.normalize(rows) for rows in patches]
    picture = torch.rand(1, int(side), int(side), 3).movedim(3, 1).requires_grad_()
    for _ in range(int(steps) + 1):
        maps = vgg_maps(weights, picture)
        loss = -smoothness(maps[0]) - F.mse_loss(maps[2][..., :shared, :shared], known[2][..., :shared, :shared])
        loss = loss + sum(F.mse_loss(*pair) for pair in zip(statistics_of(maps, shared // 2), targets, strict=True))
        for x, rows, unit in zip(maps[3:], patches, units, strict=True):
            own = F.unfold(x, 3)[0].T
            loss = loss + F.mse_loss(own, rows[(own.detach() @ unit.T).argmax(1)])
        loss.backward()


def save_vgg(path: str) -> None:
    """Of seeded random weights, which take as long as trained ones."""
    torch.manual_seed(0)
    tensors, inputs = {}, 3
    for place, width in VGG_WIDTHS.items():
        tensors[f"features.{place}.weight"] = nn.init.kaiming_normal_(torch.empty(width, inputs, 3, 3))
        tensors[f"features.{place}.bias"] = torch.zeros(width)
        inputs = width
    save_file(tensors, path)


def save_pictures(folder: str, count: str) -> None:
    """Of seeded, blurred noise, with a table of labels."""
    torch.manual_seed(0)
    Path(folder).mkdir()
    for i in range(int(count)):
        cv2.imwrite(f"{folder}/{i}.png", cv2.resize(torch.randint(256, (40, 40, 3)).byte().numpy(), (300, 300)))
    rows = "".join(f"{i}.png,{i % 2},{i}\n" for i in range(int(count)))
    Path(folder, "labels.csv").write_text("file,label,patient_id\n" + rows)


if __name__ == "__main__":
    serve(train, predict, texture, save_vgg, save_pictures)

"""The networks in plain PyTorch. Each takes its layers from a nodulekit model's own tensors."""

from collections.abc import Callable
from typing import Any

import torch

F = torch.nn.functional
Tensor = Any


def channels_last(name: str, weight: Tensor) -> Tensor:
    """PyTorch's faster layout, with the axes that its layers expect."""
    if weight.dim() < 5:
        return weight
    if name.split(".")[1].startswith("up"):
        weight = weight.permute(4, 3, 0, 1, 2)
    elif name.startswith("darknet"):
        return weight.squeeze(2).clone(memory_format=torch.channels_last)
    return weight.clone(memory_format=torch.channels_last_3d)


class Layers:
    def __init__(self, weights: dict[str, Tensor], training: bool) -> None:
        self.weights = {name: channels_last(name, value) for name, value in weights.items()}
        self.training = training
        self.parameters = [
            value.requires_grad_(training)
            for name, value in self.weights.items()
            if name.endswith(("weight", "bias", "scales"))
        ]

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self.weights

    def norm(self, name: str, x: Tensor) -> Tensor:
        own = [self.weights.get(f"{name}.norm.{part}") for part in ("running_mean", "running_var", "weight", "bias")]
        if own[2] is None:
            return x
        return F.instance_norm(x, *own) if own[0] is None else F.batch_norm(x, *own, self.training)

    def conv(self, name: str, x: Tensor, stride: int = 1, slope: float = 0, dilation: int = 1) -> Tensor:
        weight = self.weights[f"{name}.weight"]
        convolve = F.conv2d if x.dim() == 4 else F.conv3d
        reach = weight.shape[-1] // 2 * dilation
        x = self.norm(name, convolve(x, weight, self.weights.get(f"{name}.bias"), stride, reach, dilation))
        return x if slope == 1 else F.leaky_relu(x, slope, inplace=True)

    def up(self, name: str, x: Tensor, skip: Tensor, slope: float = 0) -> Tensor:
        x = F.conv_transpose3d(x, self.weights[f"{name}.weight"], stride=2)
        return torch.cat([F.leaky_relu(self.norm(name, x), slope, inplace=True), skip], 1)

    def linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def stack(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        for i in range(32):
            if self.has(f"{name}.{i}"):
                x = self.conv(f"{name}.{i}", x, stride if i == 0 else 1)
            if self.has(f"{name}.{i}a"):
                projected = i == 0 and self.has(f"{name}.projection")
                shortcut = self.conv(f"{name}.projection", x, slope=1) if projected else x
                x = F.relu(self.conv(f"{name}.{i}b", self.conv(f"{name}.{i}a", x), slope=1) + shortcut, inplace=True)
        return x


def attention(net: Layers, x: Tensor) -> Tensor:
    qkv = [net.conv(f"attention.{name}", x) for name in ("query", "key", "value")]
    total = 0
    for i, (name, axes) in enumerate({"dh": (2, 3), "dw": (2, 4), "hw": (3, 4), "dhw": (2, 3, 4), "c": (1,)}.items()):
        front = tuple(range(1, len(axes) + 1))
        q, k, v = (maps.movedim(axes, front).flatten(1, len(axes)).flatten(2) for maps in qkv)
        mixed = ((q @ k.mT).softmax(2) @ v).view(x.movedim(axes, front).shape).movedim(front, axes)
        total += net.conv(f"attention.{name}", x + net.weights["attention.scales"][i] * mixed)
    return net.conv("attention.merge", F.dropout3d(total, 0.1, net.training), slope=1)


def segmenter(net: Layers, x: Tensor) -> tuple[Tensor, Tensor]:
    skips = []
    for level in range(5):
        skips.append(net.conv(f"segmenter.first{level}", x, slope=0.01))
        x = net.conv(f"segmenter.second{level}", F.dropout3d(skips[-1], 0.1, net.training), 1 + (level < 4), 0.01)
    decoded = {}
    for level in reversed(range(4)):
        x = net.up(f"segmenter.up{level}", x, skips[level], 0.01)
        x = decoded[level] = net.conv(f"segmenter.merge{level}", x, slope=0.01)
    return decoded[2], net.linear("segmenter.output", x.movedim(1, -1))


def proposals(net: Layers, volumes: Tensor) -> list[Tensor]:
    """DBPNDNet, 3DMNet or their baseline, without the false-positive head."""
    x = net.stack("backbone.stem", volumes, 2)
    skips = []
    for level in range(4):
        if level > 0:
            x = F.max_pool3d(net.conv(f"backbone.down{level}", x) if net.has(f"backbone.down{level}") else x, 2)
        skips.append(x := net.stack(f"backbone.forward{level + 1}", x))
    if net.has("attention.merge"):
        x = attention(net, x)
    for level in (1, 2):
        x = net.stack(f"backbone.back{level}", net.up(f"backbone.up{level}", x, skips[3 - level]))
    masks = []
    if net.has("segmenter.output"):
        guide, mask = segmenter(net, volumes)
        x = x + x * net.conv("fusion5.weigh", guide, slope=1).sigmoid()
        masks.append(mask)
    return [net.linear("output", net.conv("hidden", x).movedim(1, -1)), *masks]


def unet(net: Layers, x: Tensor) -> list[Tensor]:
    """Without the false-positive reducer."""
    skips = []
    for level in range(4):
        skips.append(x := net.stack(f"unet.encoder{level}", F.max_pool3d(x, 2) if level else x))
    for i in range(12):
        name = f"unet.cascade{i}"
        dilated = net.conv(f"{name}.dilated", net.conv(f"{name}.narrow", x), dilation=2 << (i // 3 + i % 3))
        x = F.relu(x + net.conv(f"{name}.widen", dilated, slope=1), inplace=True)
    for level in (3, 2, 1):
        x = net.stack(f"unet.decoder{level}", net.up(f"unet.up{level}", x, skips[level - 1]))
    return [net.linear("unet.output", x.movedim(1, -1))]


def yolo(net: Layers, x: Tensor) -> list[Tensor]:
    def conv(name: str, maps: Tensor, stride: int = 1) -> Tensor:
        return net.conv(f"darknet.{name}", maps, stride, 0.1)

    x = conv("stem", net.conv("darknet.colour", x, slope=1))
    skips, outputs = [], []
    for stage, blocks in enumerate((1, 2, 4, 4, 4), 1):
        x = conv(f"down{stage}", x, 2)
        for block in range(blocks):
            x = x + conv(f"block{stage}_{block}b", conv(f"block{stage}_{block}a", x))
        skips.append(x)
    for scale in (2, 1, 0):
        if scale < 2:
            x = torch.cat([F.interpolate(conv(f"lift{scale}", x), scale_factor=2), skips[scale + 2]], 1)
        for i in range(5):
            x = conv(f"neck{scale}_{i}", x)
        if scale < 2:
            outputs.append(net.linear(f"darknet.output{scale}", conv(f"head{scale}", x).movedim(1, -1)))
    return outputs


def scout(net: Layers, wide: Tensor) -> list[Tensor]:
    """Both stages, the second on four times as many crops of 32."""

    def folded(count: int, side: int) -> Tensor:
        return wide.new_zeros(count, side // 2, side // 2, side // 2, 8).uniform_().movedim(-1, 1)

    detail = net.stack("proposer.middle", net.stack("proposer.fine", folded(len(wide), wide.shape[-1])), 2)
    context = F.interpolate(net.conv("proposer.lift", net.stack("proposer.coarse", detail, 2)), scale_factor=2)
    close = folded(4 * len(wide), 32)
    for level in range(4):
        close = net.stack(f"rescorer.level{level}", close, 2 if level else 1)
    return [
        net.linear("proposer.head", net.conv("proposer.merge", detail + context).movedim(1, -1)),
        net.linear("rescorer.head", close.movedim(1, -1).flatten(1)),
    ]


NETWORKS: dict[str, Callable[[Layers, Tensor], list[Tensor]]] = {
    "scout": scout,
    "unet3d": unet,
    "rpn": proposals,
    "dbpndnet": proposals,
    "3dmnet": proposals,
    "yolo2d": yolo,
}

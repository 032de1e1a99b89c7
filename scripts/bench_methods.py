#!/usr/bin/env python3
"""Times the papers' methods beside the same networks in plain PyTorch, or NumPy and OpenCV, in one run.

Run it on a quiet machine, with a Python that has torch, safetensors, numpy and opencv-python.
"""

import argparse
import importlib
import json
import math
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from bench import BIN, run

# The papers' crops and their halos. Two crops make a batch, which times as any larger one does.
CROPS = {"unet3d": (96, 4), "dbpndnet": (128, 8), "3dmnet": (128, 8), "yolo2d": (416, 0)}
BATCH = 2
STEPS = 3


def stored(path: Path, framework: str) -> tuple[dict[str, Any], dict[str, Any]]:
    with importlib.import_module("safetensors").safe_open(path, framework) as file:
        header = next(iter((file.metadata() or {"": "{}"}).values()))
        return {name: file.get_tensor(name) for name in file.keys()}, json.loads(header)  # noqa: SIM118


def seconds_of(work: Callable[[], object], repeats: int) -> float:
    """The median, after one call that is not counted."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def our_step_seconds(model: Path) -> float:
    rows = stored(model / "checkpoints/last.safetensors", "np")[1]["run"]["metrics"]
    return float(rows[-1]["moment"]["seconds"] - rows[0]["moment"]["seconds"]) / (len(rows) - 1)


def peer_inputs(method: str, case: Path) -> int:
    """The tiles over the search region's box, or the slices that it spans."""
    arrays, header = stored(case, "np")
    spacing = header["grids"]["lungs"]["spacing_mm"][::-1]
    size_mm = [
        (cells.max() - cells.min() + 1) * step for cells, step in zip(arrays["lungs"].nonzero(), spacing, strict=True)
    ]
    side, halo = CROPS[method]
    if method == "yolo2d":
        return int(size_mm[0] / header["grids"]["hu"]["spacing_mm"][2])
    return math.prod(math.ceil(extent / (side - 2 * halo)) for extent in size_mm)


def peer_network_seconds(method: str, model: Path, bf16: bool) -> tuple[float, float]:
    """For a training step and for one input of a scan, on noise: its time does not depend on the values."""
    peers = importlib.import_module("peers")
    torch = peers.torch
    weights = stored(model / "model.safetensors", "pt")[0]
    shape = (1, *[CROPS[method][0]] * (2 if method == "yolo2d" else 3))
    training, frozen = peers.Layers(weights, True), peers.Layers(weights, False)
    adam = method in ("unet3d", "yolo2d")
    optimizer = torch.optim.Adam(training.parameters) if adam else torch.optim.SGD(training.parameters, 1e-6, 0.9)

    def forward(layers: Any, count: int) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            return sum(output.float().mean() for output in peers.NETWORKS[method](layers, torch.randn(count, *shape)))

    def step() -> None:
        optimizer.zero_grad()
        forward(training, BATCH).backward()
        optimizer.step()

    step_s = seconds_of(step, 1)
    with torch.inference_mode():
        return step_s, seconds_of(lambda: forward(frozen, 1), 2)


def peer_moments_seconds(model: Path, case: Path) -> float:
    peers = importlib.import_module("peers")
    weights = stored(model / "model.safetensors", "np")[0]
    sigma_share = json.loads((model / "model.json").read_text())["config"]["kernels.sigma_share"]
    arrays, header = stored(case, "np")
    hu, coarse = header["grids"]["hu"], header["grids"]["lungs"]
    places = [
        (
            (hu["origin_mm"][axis] + peers.np.arange(size) * hu["spacing_mm"][axis] - coarse["origin_mm"][axis])
            / coarse["spacing_mm"][axis]
        )
        .round()
        .clip(0, arrays["lungs"].shape[2 - axis] - 1)
        .astype(int)
        for axis, size in zip((2, 1, 0), arrays["hu"].shape, strict=True)
    ]
    lungs = peers.np.isin(arrays["lungs"], (1, 2))[peers.np.ix_(*places)]
    start = time.perf_counter()
    for own, inside in zip(arrays["hu"], lungs, strict=True):
        if inside.any():
            peers.moment_windows(weights, sigma_share, own.astype("float32"), inside)
    return time.perf_counter() - start


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def compare(method: str, cases: Path, case: Path, work: Path) -> None:
    settings = ["data.validation_share=0"]
    if method in CROPS:
        settings += [
            f"train.max_steps={STEPS}",
            f"input.batch={BATCH}",
            "train.fit_batches=false",
            "train.steps_per_metrics_row=1",
        ]
    model = work / method
    config = BIN.parent.parent / "configs" / f"{method}.toml"
    run(
        BIN / "nodulekit",
        "train",
        "--config",
        config,
        "--data",
        cases,
        "--out",
        model,
        "--quiet",
        *(f"--set={s}" for s in settings),
    )
    ours = run(
        BIN / "nodulekit",
        "detect",
        case,
        "--model",
        model,
        "--out",
        work / "found",
        "--force",
        "--verbose",
        "--export=none",
        "--threshold=1",
    )
    search_s = float(ours.output.split(": searching ")[1].split()[0])
    print(f"{method}: scan {ours.seconds:.2f} s, of which the search {search_s:.2f} s; {ours.peak_gb:.2f} GB")
    if method not in CROPS:
        peer_s = apart(peer_moments_seconds, model, case)
        print(f"  NumPy and OpenCV: scan {peer_s:.1f} s, {peer_s / ours.seconds:.1f}x")
        print(f"  against the search alone: {peer_s / search_s:.1f}x")
        return
    our_step_s = apart(our_step_seconds, model)
    inputs = apart(peer_inputs, method, case)
    print(f"  training {BATCH / our_step_s:.3f} samples/s")
    # Without these instructions bf16 is emulated, and takes far longer than fp32.
    for bf16 in (False, True) if "avx512_bf16" in Path("/proc/cpuinfo").read_text() else (False,):
        step_s, input_s = apart(peer_network_seconds, method, model, bf16)
        print(
            f"  PyTorch {'bf16' if bf16 else 'fp32'}: training {BATCH / step_s:.3f} samples/s, "
            f"{step_s / our_step_s:.1f}x; "
            f"scan {inputs} x {input_s:.2f} s = {inputs * input_s:.1f} s, {inputs * input_s / ours.seconds:.1f}x",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="prepared cases to train on")
    parser.add_argument("case", type=Path, help="a prepared case to search")
    parser.add_argument("--methods", nargs="+", default=[*CROPS, "moments"], choices=[*CROPS, "moments"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for method in args.methods:
            compare(method, args.cases, args.case, Path(work))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times nodulekit beside its peers, in one run on one machine.

Run it on a quiet machine, with a Python that has SimpleITK and, for --monai, whatever that script needs.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BIN = Path(__file__).resolve().parent.parent / "build" / "bin"


@dataclass
class Run:
    seconds: float
    peak_gb: float
    output: str


def run(*command: object) -> Run:
    start = time.perf_counter()
    words = [str(word) for word in command]
    logs = subprocess.STDOUT if "--verbose" in words else None
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=logs, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"error: {command[0]} failed")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 2**20, output)


def simpleitk_read(itk: Any, folder: Path) -> Any:
    reader = itk.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    return reader.Execute()


def simpleitk_seconds(itk: Any, folder: Path) -> float:
    start = time.perf_counter()
    image = simpleitk_read(itk, folder)
    size = [int((count - 1) * step) + 1 for count, step in zip(image.GetSize(), image.GetSpacing(), strict=True)]
    itk.Resample(image, size, itk.Transform(), itk.sitkLinear, image.GetOrigin(), (1, 1, 1), image.GetDirection())
    return time.perf_counter() - start


def time_detect(folder: Path, work: str, repeats: int) -> float:
    command = (BIN / "nodulekit", "detect", folder, "--out", work, "--force", "--quiet")
    # With no finding over the threshold, nothing is measured.
    pairs = [(run(*command), run(*command, "--export=none", "--threshold=1")) for _ in range(repeats)]
    full = statistics.median(pair[0].seconds for pair in pairs)
    bare = statistics.median(pair[1].seconds for pair in pairs)
    peak_gb = max(pair[0].peak_gb for pair in pairs)
    print(
        f"{folder}: detect {full:.2f} s, {peak_gb:.2f} GB; measuring and report add {full / bare - 1:.0%}", flush=True
    )
    return full


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", nargs="+", type=Path, help="DICOM folders")
    parser.add_argument("--monai", type=Path, help="a script that runs MONAI's detector as SCRIPT SCAN.nii [--bf16]")
    parser.add_argument("--weights", type=Path, help="MONAI's model.pt, for that script and for `retinanet`")
    parser.add_argument("--marks", type=Path, help="a file for that script's findings")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    repeats = range(args.repeats)

    with tempfile.TemporaryDirectory() as work:
        # First, while this process is small: a child's peak memory starts from its parent's.
        detect_s = [time_detect(folder, work, args.repeats) for folder in args.series]

        if args.weights:
            command = ("detect", args.series[0], "--model", args.weights, "--out", work, "--force", "--quiet")
            retinanet = run(BIN / "nodulekit", *command)
            print(f"{args.series[0]}: retinanet {retinanet.seconds:.1f} s, {retinanet.peak_gb:.1f} GB", flush=True)

        itk = importlib.import_module("SimpleITK")
        for folder in args.series:
            ours = statistics.median(float(run(BIN / "read_and_resample", folder).output) for _ in repeats)
            peer = statistics.median(simpleitk_seconds(itk, folder) for _ in repeats)
            print(f"{folder}: read and resample {ours:.3f} s, SimpleITK {peer:.3f} s, {peer / ours:.1f}x", flush=True)

        if args.monai:
            scan = Path(work) / "scan.nii"
            itk.WriteImage(simpleitk_read(itk, args.series[0]), str(scan))
            # The peer gets its faster precision: without these instructions, bf16 is emulated.
            options = ["--bf16"] if "avx512_bf16" in Path("/proc/cpuinfo").read_text() else []
            options += [f"--{name}={path}" for name, path in (("weights", args.weights), ("out", args.marks)) if path]
            monai = run(sys.executable, args.monai, scan, *options)
            seconds = json.loads(monai.output.splitlines()[-1])["total_s"]
            print(f"{args.series[0]}: MONAI {seconds:.0f} s, {monai.peak_gb:.1f} GB, {seconds / detect_s[0]:.0f}x")
            if args.weights:
                print(f"{args.series[0]}: retinanet is {seconds / retinanet.seconds:.1f}x as fast")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Checks `retinanet` against MONAI. It needs the packages of scripts/peers/requirements.txt."""

import argparse
import csv
import math
import sys
import tempfile
from pathlib import Path

import torch
from peers.monai_detector import find_boxes, marks_in, save_weights, scattered
from program import nodulekit


def print_expected() -> None:
    for size in ((33, 30, 13), (86, 56, 40)):
        hu = (scattered(0, size[::-1]) * 700 - 400).round().permute(2, 1, 0)
        spacing = torch.diag(torch.tensor([0.8, 0.8, 2, 1], dtype=torch.double))
        found = find_boxes(hu, spacing, (64, 64, 64), bf16=False)[0]
        print(f"{size}: {len(found['boxes'])} boxes")
        for box, score in zip(found["boxes"][:5].tolist(), found["labels_scores"].tolist(), strict=False):
            print("{" + ", ".join(f"{value:.3f}" for value in box) + f", {score:.4f}}},")


def compare(scan: str) -> None:
    """Ours are those of MONAI's marks that lie in the lungs."""
    with tempfile.TemporaryDirectory() as work:
        save_weights(weights := Path(work, "model.pt"))
        settings = ("--set=search.region=whole", "--precision=fp32", "--threshold=1", "--export=none")
        nodulekit("detect", scan, "--model", weights, "--out", work, *settings)
        with Path(work, "findings.csv").open() as file:
            columns = ("coordX", "coordY", "coordZ", "probability")
            ours = [[float(row[column]) for column in columns] for row in csv.DictReader(file)]
    known = marks_in(scan, bf16=False)
    pairs = [(mark, min(known, key=lambda other: math.dist(mark[:3], other[:3]))) for mark in ours]
    distance = max(math.dist(a[:3], b[:3]) for a, b in pairs)
    difference = max(abs(a[3] - b[3]) for a, b in pairs)
    print(f"{len(pairs)} marks: at most {distance:.4f} mm and {difference:.6f} in score from MONAI's")
    sys.exit(distance > 0.5 or difference > 0.01)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", nargs="?", help="to compare on; without one, print the boxes that the tests expect")
    if scan := parser.parse_args().scan:
        compare(scan)
    else:
        print_expected()


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Scores the folds of a `crossval` run on real nodules, and on transplants of one LUNA16 subset, by size and texture.

Each fold's model searches copies of its own test scans, into which every crop has been put once. The folds must have
held that subset out of their donors.
"""

import argparse
import csv
import json
import math
import statistics
from collections import defaultdict
from pathlib import Path

from program import nodulekit

Row = dict[str, str]
PLACE = ("coordX", "coordY", "coordZ")


def rows_of(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_rows(rows: list[Row], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def unseen_crops(crops: Path, subset: int, hosts: set[str], folder: Path) -> list[Row]:
    """A host's own nodules are trained on in place by the other folds, so its patient's crops are left out."""
    index = rows_of(crops / "index.csv")
    seen = {row["patient_id"] for row in index if row["seriesuid"] in hosts}
    rows = [row for row in index if row["luna_subset"] == str(subset) and row["patient_id"] not in seen]
    folder.mkdir(parents=True, exist_ok=True)
    for part in ("image", "mask"):
        (folder / part).unlink(missing_ok=True)
        (folder / part).symlink_to((crops / part).resolve())
    write_rows(rows, folder / "index.csv")
    return rows


def report(title: str, scores: Path, threshold: float, ratings: list[Row]) -> None:
    def texture(nodule: Row) -> str:
        place = [float(nodule[key]) for key in PLACE]
        own = [row for row in ratings if row["seriesuid"] == nodule["seriesuid"]]
        near = [row for row in own if math.dist(place, [float(row[key]) for key in PLACE]) < 3]
        rating = statistics.median(float(row["texture"]) for row in near)
        return "solid" if rating > 3.5 else "part-solid" if rating >= 2.5 else "ground-glass"

    found: dict[str, list[bool]] = defaultdict(list)
    for nodule in rows_of(scores / "nodules.csv"):
        size = next(bound for bound in (6, 10, 20, 500) if float(nodule["diameter_mm"]) < bound)
        for kind in (f"under {size:3} mm", texture(nodule)):
            found[kind].append(float(nodule["probability"] or -1) >= threshold)
    score = json.loads((scores / "scores.json").read_text())
    print(f"{title}: {score['nodules']} nodules in {score['scans']} scans; CPM {score['cpm']:.3f}", end=" ")
    print("({:.3f} to {:.3f});".format(*score["cpm_interval"]), *(f"{value:.3f}" for value in score["sensitivities"]))
    for kind, hits in sorted(found.items()):
        print(f"  {kind}: {sum(hits)} of {len(hits)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crossval", type=Path, help="the --out of a crossval run of one config")
    parser.add_argument("cases", type=Path, help="its cases, prepared with LIDC's XML")
    parser.add_argument("crops", type=Path, help="the folder of nodule crops")
    parser.add_argument("--subset", type=int, default=8)
    parser.add_argument("--threshold", type=float, required=True, help="the folds' score at which a nodule counts")
    args = parser.parse_args()
    out = args.crossval / "transplants"
    runs = [args.crossval / row["folder"] for row in rows_of(args.crossval / "runs.csv")]
    tested = [(run / "test_series.csv").read_text().split() for run in runs]
    crops = unseen_crops(args.crops, args.subset, {series for fold in tested for series in fold}, out / "crops")
    tables: dict[str, list[Row]] = defaultdict(list)
    for fold, (run, hosts) in enumerate(zip(runs, tested, strict=True)):
        own = out / f"fold{fold}"
        cases = [args.cases / f"{series}.safetensors" for series in hosts]
        if not (own / "seriesuids.csv").exists():
            nodulekit("transplant", *cases, "--crops", out / "crops", "--out", own, "--seed", fold, "--force")
        nodulekit("detect", own, "--model", run, "--out", own / "found", "--export=none", "--threshold=1")
        for name in ("annotations.csv", "annotations_excluded.csv", "found/findings.csv"):
            tables[Path(name).name] += rows_of(own / name)
    for name, rows in tables.items():
        write_rows(rows, out / name)
    (out / "series.csv").write_text("\n".join({row["seriesuid"] for row in tables["annotations.csv"]}))
    labels = ("--annotations", out / "annotations.csv", "--excluded", out / "annotations_excluded.csv")
    nodulekit("evaluate", out / "findings.csv", *labels, "--series", out / "series.csv", "--out", out, "--force")
    report("real", args.crossval, args.threshold, rows_of(args.cases / "labels/ratings.csv"))
    # Transplants are listed in their crops' order.
    pairs = zip(tables["annotations.csv"], crops * len(runs), strict=True)
    report("transplants", out, args.threshold, [row | {"texture": crop["texture"]} for row, crop in pairs])


if __name__ == "__main__":
    main()

"""Reproduces a paper's table from the LUNA16 download, and prints ours beside the published rows."""

import argparse
import csv
import json
import math
import shutil
import statistics
import sys
import tomllib
from pathlib import Path
from typing import Any, NoReturn

from program import CHECKOUT, nodulekit

PAPERS = tomllib.loads((CHECKOUT / "workflow/tables.toml").read_text())
FROC_COLUMNS = ["1/8", "1/4", "1/2", "1", "2", "4", "8", "CPM"]
UNIT_COLUMNS = ["accuracy", "sensitivity", "specificity", "precision", "f1", "auc"]
LUNA16_SCANS = 888
# A GPU's assumed 10^13 multiplications a second, over what a core was measured to train at.
CORES_PER_GPU = 100

Row = dict[str, str]


def fail(message: str) -> NoReturn:
    sys.exit(f"error: {message}")


def table_in(download: Path, name: str) -> Path:
    for folder in (download, download / "CSVFILES", download / "evaluationScript/annotations"):
        if (folder / name).exists():
            return folder / name
    fail(f"{download}: has no {name}; LUNA16 has it in evaluationScript.zip, and the score depends on it")


def voxel_bytes(header: Path) -> int:
    """Of a scan, after checking that its voxels are all there."""
    lines = header.read_text(errors="replace").splitlines()
    fields = {key.strip(): value.strip() for key, _, value in (line.partition("=") for line in lines)}
    if "DimSize" not in fields or "ElementDataFile" not in fields:
        fail(f"{header}: is not a MetaImage header")
    size = 2 * math.prod(int(count) for count in fields["DimSize"].split())
    voxels = header.parent / fields["ElementDataFile"]
    if not voxels.exists() or (fields.get("CompressedData") != "True" and voxels.stat().st_size < size):
        fail(f"{voxels}: is missing or cut short; download {header.parent.name} again")
    return size


def check_download(download: Path) -> tuple[int, int]:
    """The number of scans, and their bytes."""
    headers = sorted(download.glob("subset[0-9]/**/*.mhd"))
    if not headers:
        fail(f"{download}: has no scans in folders subset0 to subset9; unzip LUNA16's subsets there")
    listed = set(table_in(download, "seriesuids.csv").read_text(encoding="utf-8-sig").split()) - {"seriesuid"}
    if missing := sorted(listed - {header.stem for header in headers}):
        fail(f"{download}: lacks {len(missing)} of the {len(listed)} scans in seriesuids.csv, such as {missing[0]}")
    return len(headers), sum(map(voxel_bytes, headers))


def announce(table: dict[str, Any], args: argparse.Namespace, folds: str) -> None:
    scans, size = check_download(args.download)
    count = len(list(args.download.glob("subset[0-9]"))) if folds == "subsets" else int(folds)
    costs = [PAPERS["cost"][Path(name).name.split("-")[0]] for name in table["configs"]]
    hours = count * sum(cost["gpu_hours"] for cost in costs)
    needed_gb = size / 1e9 + count * sum(cost["gb"] for cost in costs)
    free_gb = (
        shutil.disk_usage(next(folder for folder in (args.out, *args.out.resolve().parents) if folder.exists())).free
        / 1e9
    )
    print(
        f"{scans} scans{'' if scans == LUNA16_SCANS else f', where LUNA16 has {LUNA16_SCANS}'}; "
        f"{count * len(costs)} trainings.\n"
        f"Disk: about {needed_gb:.1f} GB in {args.out}, where {free_gb:.0f} GB are free.\n"
        f"Time, estimated for the papers' whole schedules: {hours:.1f} GPU hours, "
        f"or {hours * CORES_PER_GPU:.0f} core hours.",
        file=sys.stderr,
    )
    if needed_gb > free_gb and not (args.out / "cases").exists():
        fail(f"{args.out}: has too little room; choose another --out")


def percent(share: float) -> str:
    return f"{100 * share:.2f}"


def unit_measures(name: str, args: argparse.Namespace, labels: list[object]) -> Row:
    """The mean over the folds, each by its own model."""
    with (args.out / "runs.csv").open(newline="") as file:
        runs = [args.out / row["folder"] for row in csv.DictReader(file) if row["config"] == name]
    units = [
        json.loads(
            nodulekit(
                "evaluate",
                run / "findings.csv",
                *labels,
                "--series",
                run / "test_series.csv",
                "--scans",
                args.out / "cases",
                "--model",
                run,
                "--json",
                "--bootstrap=0",
            )
        )["units"]
        for run in runs
    ]
    row = {column: percent(statistics.mean(fold[column] for fold in units)) for column in UNIT_COLUMNS}
    return row | {"s a slice": f"{statistics.mean(fold['seconds_per_slice'] for fold in units):.4f}"}


def our_rows(table: dict[str, Any], args: argparse.Namespace, labels: list[object]) -> dict[str, Row]:
    scores = json.loads((args.out / "scores.json").read_text())
    rows = {}
    for score in scores.get("files", [scores]):
        froc = dict(zip(FROC_COLUMNS, map(percent, [*score["sensitivities"], score["cpm"]]), strict=True))
        row = unit_measures(score["file"], args, labels) if table.get("measures") == "units" else froc
        if table.get("measures") == "candidates":
            row["sensitivity"] = percent(score["true_positives"] / score["nodules"])
            row["marks a scan"] = f"{score['marks_kept'] / score['scans']:.1f}"
        row["CPM"] = froc["CPM"]
        row["CPM's 95% interval"] = " to ".join(map(percent, score["cpm_interval"]))
        rows[score["file"]] = row
    return rows


def published_rows(table: dict[str, Any]) -> dict[str, Row]:
    if isinstance(table["published"], dict):
        return table["published"]
    return {
        name: {column: f"{value:.2f}" for column, value in zip(FROC_COLUMNS, PAPERS["froc"][name], strict=True)}
        for name in table["published"]
    }


def markdown(table: dict[str, Any], ours: dict[str, Row], notes: list[str]) -> str:
    columns = list(next(iter(ours.values())))
    lines = [["method", "source", *columns], ["---"] * (len(columns) + 2)]
    for source, rows in (("published", published_rows(table)), ("ours", ours)):
        lines += [[name, source, *(row.get(column, "") for column in columns)] for name, row in rows.items()]
    body = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return "\n\n".join([f"# {table['title']} (%)", body, *notes]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/reproduce", description=__doc__)
    parser.add_argument("table", choices=PAPERS["tables"])
    parser.add_argument("download", type=Path, help="the folder with LUNA16's subset0 to subset9 and its tables")
    parser.add_argument("--out", type=Path, default=Path("reproduced"), help="tables that share it share their runs")
    parser.add_argument("--xml", type=Path, help="LIDC's XML files, for the readers' outlines instead of balls")
    parser.add_argument("--folds", help="a number or 'subsets', instead of the paper's")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="changes every config")
    parser.add_argument("--check", action="store_true", help="only check the download, and print the cost")
    args = parser.parse_args()
    table = PAPERS["tables"][args.table]
    folds = args.folds or table["folds"]
    if folds != "subsets" and not folds.isdigit():
        parser.error("--folds must be a number or 'subsets'")
    announce(table, args, folds)
    labels: list[object] = ["--annotations", table_in(args.download, "annotations.csv")]
    labels += ["--excluded", table_in(args.download, "annotations_excluded.csv")]
    if args.check:
        return

    # The same folders as workflow/Snakefile makes, so that either can take up the other's work.
    for subset in sorted(args.download.glob("subset[0-9]")):
        nodulekit(
            "preprocess",
            subset,
            *([args.xml] if args.xml else []),
            *labels,
            "--out",
            args.out / "cases" / subset.name,
        )
    configs = [f"--config={name}" for name in table["configs"]]
    nodulekit(
        "crossval",
        *configs,
        "--data",
        args.out / "cases",
        "--folds",
        folds,
        "--out",
        args.out,
        *(f"--set={setting}" for setting in args.set),
    )

    with (args.out / "table.csv").open(newline="") as file:
        notes = [f"Ours: {next(csv.DictReader(file))['protocol']}"]
    if args.set:
        notes.append(f"Ours differ from the paper's settings by `{'`, `'.join(args.set)}`.")
    if table.get("measures") == "units":
        notes.append(
            "Our measures other than CPM are means over the folds, in the units that `evaluate --model` states."
        )
    text = markdown(
        table, our_rows(table, args, labels), [*notes, "Published rows follow their own papers' protocols."]
    )
    (args.out / f"{args.table}.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Reads each SR and SEG of a `detect --export sr,nifti` folder with highdicom, and compares them with findings.csv and
the label map. Needs highdicom and SimpleITK."""

import argparse
import csv
import math
import sys
from pathlib import Path
from typing import Any

import highdicom
import numpy
import SimpleITK as itk

COLUMNS = {
    "Long Axis": "long_axis_mm",
    "Short Axis": "short_axis_mm",
    "Volume": "volume_mm3",
    "Attenuation Coefficient": "mean_hu",
}


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"error: {what} differs")


def check_group(group: Any, row: dict[str, str]) -> None:
    values = {item.name.meaning: item.value for item in group.get_measurements()}
    for name, column in COLUMNS.items():
        require(values[name] == float(row[column]), name)
    require(abs(values["Certainty of Finding"] / 100 - float(row["probability"])) < 1e-3, "the probability")
    require(group.finding_sites[0].laterality.meaning.lower() == row["lung"], "the lung")
    require(group.get_qualitative_evaluations()[0].value.meaning == row["type"], "the type")
    (centre,) = (item for item in group[0].ContentSequence if item.name.meaning == "Center")
    require(math.dist(centre.value[0], [float(row[f"coord{axis}"]) for axis in "XYZ"]) < 0.01, "the position")


def check_segment(seg: Any, number: int, labels: Any, row: dict[str, str]) -> None:
    volume = seg.get_volume(segment_numbers=[number], combine_segments=True)
    points = volume.map_indices_to_reference(numpy.argwhere(volume.array))
    in_map = [labels[labels.TransformPhysicalPointToIndex(point)] for point in points.tolist()]
    # Where outlines overlap, the label map keeps the lower number.
    require(all(0 < label <= number for label in in_map), "the mask")
    require(in_map.count(number) == (itk.GetArrayViewFromImage(labels) == number).sum(), "the mask's size")
    require(abs(len(points) * volume.voxel_volume - float(row["volume_mm3"])) < 0.5, "the mask's volume")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    folder = parser.parse_args().results
    with (folder / "findings.csv").open() as table:
        measured = [row for row in csv.DictReader(table) if row["volume_mm3"]]
    reports = sorted(folder.glob("*.sr.dcm"))
    require(bool(reports), "the number of reports")
    for path in reports:
        series = path.name.removesuffix(".sr.dcm")
        rows = [row for row in measured if row["seriesuid"] == series]
        groups = highdicom.sr.srread(path).content.get_volumetric_roi_measurement_groups()
        require(len(groups) == len(rows), "the number of findings")
        if rows:
            seg = highdicom.seg.segread(folder / f"{series}.seg.dcm")
            labels = itk.ReadImage(str(folder / f"{series}.labels.nii.gz"))
            require({uids[1] for uids in seg.get_source_image_uids()} == {series}, "the source series")
            for group, row in zip(groups, rows, strict=True):
                check_group(group, row)
                segment = group.referenced_segment
                require(segment.referenced_sop_instance_uid == seg.SOPInstanceUID, "the SEG that is referred to")
                check_segment(seg, segment.referenced_segment_numbers[0], labels, row)
        print(f"{series}: {len(rows)} findings agree")


if __name__ == "__main__":
    main()

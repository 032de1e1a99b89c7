"""Reading and converting scans with SimpleITK."""

from pathlib import Path
from typing import Any

import SimpleITK as itk

from peers import serve


def read(path: str) -> Any:
    return itk.ReadImage(itk.ImageSeriesReader.GetGDCMSeriesFileNames(path) if Path(path).is_dir() else path)


def resampled(image: Any, spacing: list[float]) -> Any:
    extents = [(count - 1) * step for count, step in zip(image.GetSize(), image.GetSpacing(), strict=True)]
    size = [int(extent / step) + 1 for extent, step in zip(extents, spacing, strict=True)]
    return itk.Resample(image, size, itk.Transform(), itk.sitkLinear, image.GetOrigin(), spacing, image.GetDirection())


def preprocess(scan: str, out: str) -> None:
    """As `preprocess --spacing 1`, with the simplest lungs: the air that does not reach the scan's border."""
    image = read(scan)
    coarse = resampled(image, [2, 2, 2])
    lungs = itk.BinaryGrindPeak(coarse < -400) != (coarse < -400)
    itk.WriteImage(itk.BinaryMorphologicalClosing(lungs, [3, 3, 3]), f"{out}.lungs.mha")
    itk.WriteImage(resampled(image, [max(1, step) for step in image.GetSpacing()]), f"{out}.mha")


def enlarge(scan: str, out: str) -> None:
    """To ten times the voxels."""
    image = read(scan)
    itk.WriteImage(resampled(image, [step / 10 ** (1 / 3) for step in image.GetSpacing()]), out)


if __name__ == "__main__":
    serve(preprocess, enlarge)

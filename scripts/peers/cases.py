"""Prepared cases, as the peers' arrays."""

import json
from typing import Any

import numpy as np
from safetensors import safe_open


def lungs_of(case: str, max_gap_mm: float = 0) -> tuple[Any, Any, list[float]]:
    """The HU and the lung labels over the search region's box, and their spacing, in z, y, x order.

    Slices are skipped as far as `max_gap_mm` allows. The peers are spared finding the lungs.
    """
    with safe_open(case, "np") as file:
        hu, lungs = file.get_tensor("hu"), file.get_tensor("lungs")
        grids = json.loads(file.metadata()["nodulekit"])["grids"]
    fine, coarse = grids["hu"], grids["lungs"]
    spacing = fine["spacing_mm"][::-1]
    skip = max(1, int(max_gap_mm / spacing[0] + 1e-3))
    box, cells = [], []
    for axis, filled in enumerate(lungs.nonzero()):
        places = fine["origin_mm"][2 - axis] + np.arange(hu.shape[axis]) * spacing[axis]
        nearest = ((places - coarse["origin_mm"][2 - axis]) / coarse["spacing_mm"][2 - axis]).round().astype(int)
        inside = np.flatnonzero((nearest >= filled.min()) & (nearest <= filled.max()))
        box.append(slice(inside[0], inside[-1] + 1, skip if axis == 0 else 1))
        cells.append(nearest[box[-1]])
    return (
        hu[tuple(box)],
        lungs.take(cells[0], 0).take(cells[1], 1).take(cells[2], 2),
        [spacing[0] * skip, *spacing[1:]],
    )

"""LUNA16's scoring with its bootstrap, in pandas, NumPy and scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from peers import serve

PLACE = ["coordX", "coordY", "coordZ"]
RATES = 2.0 ** np.arange(-3, 4)


def evaluate(findings: str, annotations: str, series: str) -> None:
    numbers = pd.Index(pd.read_csv(series, header=None)[0])
    marks, nodules = pd.read_csv(findings), pd.read_csv(annotations)
    pairs = marks.reset_index(names="mark").merge(nodules.reset_index(names="nodule"), on="seriesuid")
    offsets = pairs[[f"{axis}_x" for axis in PLACE]].to_numpy() - pairs[[f"{axis}_y" for axis in PLACE]].to_numpy()
    hits = pairs[np.linalg.norm(offsets, axis=1) < pairs.diameter_mm / 2]
    best = hits.sort_values("probability").groupby("nodule").last()
    counted = pd.concat([best.assign(hit=True), marks.drop(hits.mark).assign(hit=False)]).sort_values("probability")
    scans, hit = numbers.get_indexer(counted.seriesuid), counted.hit.to_numpy()
    nodules_per_scan = np.bincount(numbers.get_indexer(nodules.seriesuid), minlength=len(numbers))
    random = np.random.default_rng(0)
    curves = []
    for _ in range(1000):
        times = np.bincount(random.integers(len(numbers), size=len(numbers)), minlength=len(numbers))
        weights = times[scans]
        false, true, _ = roc_curve(hit, counted.probability, sample_weight=weights, drop_intermediate=False)
        rates = false * weights[~hit].sum() / len(numbers)
        curves.append(np.interp(RATES, rates, true * weights[hit].sum() / (times @ nodules_per_scan)))
    print(np.percentile(np.mean(curves, 1), [2.5, 97.5]))


if __name__ == "__main__":
    serve(evaluate)

"""The jobs for a GPU. They need nothing that the cluster preset lacks, and both sides take the GPU by themselves."""

from collections.abc import Iterator
from functools import partial

from benchmarks import inputs, jobs
from benchmarks.jobs import DETECTORS, NETWORKS, OUT, Commands, Job

# Each config's own.
BATCHES = {"scout": 8, "unet3d": 4, "rpn": 4, "dbpndnet": 4, "3dmnet": 4, "yolo2d": 8}
STEPS = 100
# Batches are built ahead while the first step loads the GPU's libraries, and these steps use them up.
WARM_UP_STEPS = 35


def detect(method: str, count: int, device: str) -> Commands:
    cases = sorted(inputs.phantoms(count).glob("*.safetensors"))
    ours = [*cases, "--out", OUT, f"--device={device}", *jobs.untrained_settings(method)]
    if method not in inputs.CROPS:
        return Commands(ours)
    return Commands(ours, "PyTorch", ("detectors.search", method, inputs.model(method), *cases))


def train(method: str, crop: int) -> Commands:
    commands = jobs.train(method, crop, BATCHES[method], STEPS)
    commands.ours.append("--set=mining.rounds=0")
    commands.warm_up_steps = WARM_UP_STEPS
    return commands


def gpu_jobs() -> Iterator[Job]:
    for method in DETECTORS:
        for count, size in ((1, "phantom"), (20, "20 phantoms")):
            yield Job("detect", method, size, partial(detect, method, count, "auto"))
            if method == "scout":
                yield Job("detect", "scout, on the CPU", size, partial(detect, method, count, "cpu"))
    for method in NETWORKS:
        crop = inputs.CROPS.get(method, 48)
        yield Job("train", method, jobs.shape_name(method, crop, BATCHES[method]), partial(train, method, crop))

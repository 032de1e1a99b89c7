"""Every command with every method, on a small and a large input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import inputs

OUT = "out"
NETWORKS = ["scout", *inputs.CROPS]
DETECTORS = [*NETWORKS, "moments"]
# The peers have no false-positive stage.
ONE_STAGE = {"unet3d": ["--set=reducer.enabled=false"]} | {
    method: ["--set=head.joins_at=1"] for method in ("rpn", "dbpndnet", "3dmnet")
}
CLASSIFIERS = ["bn-prelu", "lenet5", "alexnet"]


@dataclass
class Commands:
    ours: list[object]
    peer_name: str = ""
    # MODULE.FUNCTION in scripts/peers, and its arguments.
    peer: tuple[object, ...] = ()
    # Whether the time is that of one step, since a real run takes thousands.
    by_step: bool = False
    warm_up_steps: int = 1


@dataclass
class Job:
    command: str
    method: str
    input: str
    # Makes the inputs.
    prepare: Callable[[], Commands]


def steps_of(count: int) -> list[str]:
    return [f"--set=train.max_steps={count}", "--set=train.steps_per_metrics_row=1"]


def preprocess(scan: Callable[[], Path]) -> Commands:
    return Commands([scan(), "--spacing=1", "--out", OUT], "SimpleITK", ("scans.preprocess", scan(), "peer"))


def shape_name(method: str, crop: int, batch: int) -> str:
    return f"{batch} x {crop}{'²' if method == 'yolo2d' else '³'}"


def untrained_settings(method: str) -> list[object]:
    """An untrained model's findings mean nothing, so none is measured."""
    return [] if method == "scout" else ["--model", inputs.model(method), "--threshold=1", "--export=none"]


def detect(method: str, scan: Callable[[], Path], beside_monai: bool = True) -> Commands:
    untrained = untrained_settings(method)
    if method in ("scout", "retinanet"):
        peer = ("monai_detector.search", scan()) if beside_monai else ()
        return Commands([scan(), "--out", OUT, *untrained], "MONAI" if peer else "", peer)
    case, model = inputs.prepared(scan()), inputs.model(method)
    ours = [case, "--out", OUT, *untrained]
    if method == "moments":
        return Commands(ours, "NumPy, OpenCV", ("moments.search", model, case))
    return Commands(ours, "PyTorch", ("detectors.search", method, model, case))


def train(method: str, crop: int, batch: int, steps: int) -> Commands:
    ours = ["--config", method, "--data", inputs.phantoms(4), "--out", OUT, "--set=data.validation_share=0"]
    ours += ONE_STAGE.get(method, [])
    peer = ("detectors.train", method, inputs.model(method), crop, batch, steps)
    return Commands([*ours, *inputs.shape_settings(method, crop, batch), *steps_of(steps)], "PyTorch", peer, True)


def train_outliner(crops: Path, batch: int) -> Commands:
    ours = ["--config=outliner", "--data", inputs.phantoms(4), "--out", OUT, f"--set=transplant.donors={crops}"]
    return Commands([*ours, f"--set=outliner.batch={batch}", *steps_of(10)], by_step=True)


def on_phantoms(method: str, count: int, *more: str) -> Commands:
    ours = ["--config", method, "--data", inputs.phantoms(count), "--out", OUT, "--set=data.validation_share=0", *more]
    return Commands(ours + ([] if method == "moments" else [*inputs.shape_settings(method, 64, 2), *steps_of(2)]))


def evaluate(scans: int) -> Commands:
    findings, annotations, series = inputs.scored(scans)
    ours = [findings, "--annotations", annotations, "--series", series]
    return Commands(list(ours), "scikit-learn", ("froc.evaluate", findings, annotations, series))


def calibrate(scans: int) -> Commands:
    return Commands([*evaluate(scans).ours, "--model", inputs.model("scout"), "--out", OUT])


def train_classifier(name: str, batch: int) -> Commands:
    steps, folder = 4 if name == "alexnet" else 30, inputs.pictures(100)
    ours = [f"--config=classify/{name}", "--data", folder, "--out", OUT, f"--set=input.batch={batch}"]
    return Commands([*ours, *steps_of(steps)], "PyTorch", ("pictures.train", name, folder, batch, steps), True)


def predict(name: str, count: int) -> Commands:
    folder = inputs.pictures(count)
    return Commands([folder, "--model", inputs.classifier(name)], "PyTorch", ("pictures.predict", name, folder))


def compare(count: int) -> Commands:
    study = ["classify/paper", "--table=order", "--folds=2", "--set=train.max_steps=20"]
    return Commands([*study, "--data", inputs.pictures(count), "--out", OUT])


def texture(side: int) -> Commands:
    exemplar = inputs.pictures(100) / "0.png"
    ours = [exemplar, "--weights", inputs.vgg(), f"--size={side}x{side}", "--set=optimise.steps=10", "--out", OUT]
    return Commands(ours, "PyTorch", ("pictures.texture", exemplar, inputs.vgg(), side, 10))


def with_crops(command: str, crops: Path, count: int) -> Commands:
    some = inputs.first_crops(crops, count)
    if command == "transplant":
        return Commands([*sorted(inputs.phantoms(4).glob("*.safetensors")), "--crops", some, "--out", OUT])
    return Commands([some, "--out", f"{OUT}/crops.safetensors"] if command == "pack-crops" else [some])


def scan_jobs(series: Path) -> Iterator[Job]:
    scans = {"phantom": inputs.small_scan, "series": lambda: series}
    tenfold = {"10 x the voxels": partial(inputs.enlarged, series)}
    for size, scan in (scans | tenfold).items():
        yield Job("preprocess", "", size, partial(preprocess, scan))
    for method in ("scout", "retinanet", *DETECTORS[1:]):
        for size, scan in scans.items():
            yield Job("detect", method, size, partial(detect, method, scan))
        if method == "scout":
            for size, scan in (tenfold | {"20 phantoms": partial(inputs.phantoms, 20, "nii")}).items():
                yield Job("detect", method, size, partial(detect, method, scan, beside_monai=False))


def training_jobs(crops: Path) -> Iterator[Job]:
    for method in NETWORKS:
        small = {"scout": (32, 2), "yolo2d": (128, 4)}.get(method, (48, 3))
        large = (48, 8) if method == "scout" else (inputs.CROPS[method], 2)
        for (crop, batch), steps in ((small, 8), (large, 12 if method == "scout" else 3)):
            yield Job("train", method, shape_name(method, crop, batch), partial(train, method, crop, batch, steps))
    for batch in (6, 60):
        yield Job("train", "outliner", f"{batch} x 32³", partial(train_outliner, crops, batch))
    for count in (2, 20):
        yield Job("train", "moments", f"{count} phantoms", partial(on_phantoms, "moments", count))
    for method in DETECTORS:
        for count in (2, 20):
            yield Job("crossval", method, f"{count} phantoms", partial(on_phantoms, method, count, "--folds=2"))


def picture_jobs() -> Iterator[Job]:
    for name in CLASSIFIERS:
        for batch in (16, 160):
            yield Job("classify train", name, f"{batch} pictures", partial(train_classifier, name, batch))
    for name in CLASSIFIERS:
        for count in (100, 1000):
            yield Job("classify predict", name, f"{count} pictures", partial(predict, name, count))
    for count in (100, 1000):
        yield Job("classify compare", "", f"{count} pictures", partial(compare, count))
    for side in (128, 416):
        yield Job("texture", "", f"{side}², 10 steps", partial(texture, side))


def all_jobs(series: Path, crops: Path) -> Iterator[Job]:
    yield from scan_jobs(series)
    yield from training_jobs(crops)
    for command, commands_of in (("evaluate", evaluate), ("calibrate", calibrate)):
        for scans in (88, 888):
            yield Job(command, "", f"{scans} scans", partial(commands_of, scans))
    yield from picture_jobs()
    for command in ("evaluate-outlines", "transplant", "pack-crops"):
        for count in (90, 900):
            yield Job(command, "", f"{count} crops", partial(with_crops, command, crops, count))
    for count in (1, 10):
        yield Job("phantom", "", f"{count} of them", partial(Commands, ["--count", count, "--out", OUT]))

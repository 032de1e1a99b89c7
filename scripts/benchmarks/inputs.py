"""The benchmark's inputs. Each is made once, in the current folder, when a job first asks for it."""

import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from program import nodulekit

# The papers' own. Two crops make a batch, which times as any larger one does.
CROPS = {"unet3d": 96, "rpn": 128, "dbpndnet": 128, "3dmnet": 128, "yolo2d": 416}
SEED = 2027


def made(name: str, make: Callable[[Path], object]) -> Path:
    path = Path(name)
    if not path.exists():
        staged = Path("staged", name)
        shutil.rmtree(staged.parent, ignore_errors=True)
        staged.parent.mkdir()
        make(staged)
        staged.rename(path)
    return path


def peer_command(job: str, *words: object) -> list[object]:
    """`job` is MODULE.FUNCTION in scripts/peers."""
    module, function = job.split(".")
    return [sys.executable, "-m", f"peers.{module}", function, *words]


def by_peer(job: str, *words: object) -> None:
    subprocess.run(list(map(str, peer_command(job, *words))), check=True, stdout=subprocess.DEVNULL)


def phantoms(count: int, ending: str = "case") -> Path:
    settings = ("--count", count, "--scale=0.75", "--seed", SEED, "--format", ending, "--quiet")
    return made(f"phantoms-{count}-{ending}", lambda path: nodulekit("phantom", "--out", path, *settings))


def small_scan() -> Path:
    return next(phantoms(1, "nii").glob("*.nii"))


def enlarged(series: Path) -> Path:
    return made(f"{series.name}.mha", lambda path: by_peer("scans.enlarge", series, path))


def prepared(scan: Path) -> Path:
    folder = made(f"case-{scan.name}", lambda path: nodulekit("preprocess", scan, "--out", path, "--quiet"))
    return next(folder.glob("*.safetensors"))


def shape_settings(method: str, crop: int, batch: int) -> list[str]:
    if method == "scout":
        return [f"--set=proposer.crop={crop}", f"--set=proposer.batch={batch}", f"--set=rescorer.batch={4 * batch}"]
    return [f"--set=input.crop={crop}", f"--set=input.batch={batch}", "--set=train.fit_batches=false"]


def model(method: str) -> Path:
    """A network has taken one step, at its paper's crop."""
    if method == "retinanet":
        return made("model.pt", lambda path: by_peer("monai_detector.save_weights", path))
    settings = ["--config", method, "--data", phantoms(4), "--set=data.validation_share=0", "--quiet"]
    settings += [] if method == "moments" else ["--set=train.max_steps=1"]
    settings += shape_settings(method, CROPS[method], 2) if method in CROPS else []
    return made(f"model-{method}", lambda path: nodulekit("train", "--out", path, *settings))


def pictures(count: int) -> Path:
    return made(f"pictures-{count}", lambda path: by_peer("pictures.save_pictures", path, count))


def classifier(name: str) -> Path:
    settings = ("--config", f"classify/{name}", "--data", pictures(100), "--set=train.max_steps=1", "--quiet")
    return made(f"classifier-{name}", lambda path: nodulekit("classify", "train", "--out", path, *settings))


def vgg() -> Path:
    return made("vgg.safetensors", lambda path: by_peer("pictures.save_vgg", path))


def first_crops(crops: Path, count: int) -> Path:
    def make(path: Path) -> None:
        path.mkdir()
        (path / "index.csv").write_text("\n".join((crops / "index.csv").read_text().splitlines()[: count + 1]) + "\n")
        for part in ("image", "mask"):
            (path / part).symlink_to(crops / part)

    return made(f"crops-{count}", make)


def scored(scans: int) -> tuple[Path, Path, Path]:
    """Findings, annotations and series: two nodules and a hundred marks in each scan, the first two on the nodules."""

    def make(path: Path) -> None:
        draw = random.Random(SEED)
        path.mkdir()
        with (path / "findings.csv").open("w") as marks, (path / "annotations.csv").open("w") as nodules:
            marks.write("seriesuid,coordX,coordY,coordZ,probability\n")
            nodules.write("seriesuid,coordX,coordY,coordZ,diameter_mm\n")
            for scan in range(scans):
                for mark in range(100):
                    place = ",".join([f"scan{scan}", *(f"{draw.uniform(-150, 150):.3f}" for _ in range(3))])
                    marks.write(f"{place},{draw.random() ** (0.5 if mark < 2 else 30):.9f}\n")
                    nodules.write(f"{place},8\n" if mark < 2 else "")
        (path / "series.csv").write_text("".join(f"scan{scan}\n" for scan in range(scans)))

    folder = made(f"scored-{scans}", make)
    return folder / "findings.csv", folder / "annotations.csv", folder / "series.csv"

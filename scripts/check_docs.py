#!/usr/bin/env python3
"""Runs the docs' `sh` blocks: each page's in order, in a new folder, with every training cut to twelve seconds."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from program import CHECKOUT, PROGRAM

BOUNDED = f"""#!/usr/bin/env bash
case "$1 ${{2:-}}" in
    train* | crossval*) set -- "$@" --set train.max_minutes=0.2 ;;
    "classify train" | "classify compare") set -- "$@" --set train.max_steps=10 ;;
    texture*) set -- "$@" --set optimise.steps=10 ;;
esac
exec '{PROGRAM}' "$@"
"""


def passes(page: Path, inputs: Path) -> bool:
    script = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    with tempfile.TemporaryDirectory() as work:
        for path in (*inputs.iterdir(), *(CHECKOUT / name for name in ("scripts", "configs", "workflow"))):
            # What a page makes for itself is not given to it.
            if not re.search(rf"--out {re.escape(path.name)}\s", script):
                Path(work, path.name).symlink_to(path)
        program = Path(work, ".bin/nodulekit")
        program.parent.mkdir()
        program.write_text(BOUNDED)
        program.chmod(0o755)
        variables = os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}", "NODULEKIT_PROGRAM": str(program)}
        return subprocess.run(["bash", "-exc", script], cwd=work, env=variables, check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, help="a folder with DICOM_FOLDER, CROPS, cases and the other inputs")
    parser.add_argument("pages", type=Path, nargs="*", help="by default, all")
    args = parser.parse_args()
    pages = args.pages or [CHECKOUT / "README.md", CHECKOUT / "data/README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
    if failed := [str(page) for page in pages if not passes(page, args.inputs.resolve())]:
        sys.exit(f"error: a command failed in {', '.join(failed)}")


if __name__ == "__main__":
    main()

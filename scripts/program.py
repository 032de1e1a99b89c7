"""Runs nodulekit for the other scripts."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("NODULEKIT_PROGRAM", CHECKOUT / "build/bin/nodulekit"))


def nodulekit(*words: object) -> str:
    """Its standard output. A failure, which it has explained, ends the script."""
    if not PROGRAM.exists():
        sys.exit(f"error: {PROGRAM}: does not exist; run scripts/build, or set NODULEKIT_PROGRAM")
    done = subprocess.run([PROGRAM, *map(str, words)], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return done.stdout

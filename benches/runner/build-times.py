#!/usr/bin/env python3
"""The same as `cargo xtask build-times`, from any folder. See --help."""

import os
import sys
from pathlib import Path

HERE: Path = Path(__file__).resolve().parent
# The copy that --keep makes has the program beside it.
XTASK: Path = HERE / "xtask" if (HERE / "xtask").exists() else HERE / "../../scripts/lib/xtask.sh"
os.execv(XTASK, [XTASK, "build-times", *sys.argv[1:]])

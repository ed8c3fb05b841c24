#!/usr/bin/env python3
"""The same as `cargo xtask chart`, from any folder. See --help."""

import os
import sys
from pathlib import Path

XTASK: Path = Path(__file__).resolve().parent / "../../scripts/lib/xtask.sh"
os.execv(XTASK, [XTASK, "chart", *sys.argv[1:]])

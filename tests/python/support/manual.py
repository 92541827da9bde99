"""Runs the examples of the manual."""

import os
import re
import subprocess
import sys

from .program import BUILD, ROOT

INTERPRETERS = {"sh": ["bash", "-o", "pipefail", "-ec"], "python": [sys.executable, "-c"]}


def read(page):
    return (ROOT / page).read_text()


def run_blocks(text, folder, languages="sh|python"):
    environment = os.environ | {"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(rf"^```({languages})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    for language, block in blocks:
        subprocess.run([*INTERPRETERS[language], block], cwd=folder, env=environment, check=True)

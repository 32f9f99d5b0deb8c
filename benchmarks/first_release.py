"""The first release, installed beside this one so that both can be measured in one run."""

import subprocess
import sys
from functools import cache
from pathlib import Path

COMMIT = "9e3eadb"
_ROOT = Path(__file__).parents[1]
_HOME = _ROOT / ".tools/first-release"


@cache
def python():
    """An interpreter whose `rankboard` is that release, with the dependencies that it pinned."""
    interpreter, source = _HOME / "bin/python", _HOME / "source"
    if not (_HOME / "bin/rankboard").exists():
        subprocess.run([sys.executable, "-m", "venv", _HOME], check=True)
        source.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "-C", _ROOT, "archive", COMMIT])
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        install = [interpreter, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*install, "--constraint", source / "constraints.txt", source], check=True)
    return interpreter

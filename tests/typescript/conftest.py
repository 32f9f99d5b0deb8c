import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"


@pytest.fixture(scope="session")
def run():
    """Runs Node or one of the tools in a folder, and gives what it printed."""
    folders = [TOOLS / "typescript/node_modules/.bin", os.environ["PATH"], TOOLS / "node/bin"]
    path = os.pathsep.join(map(str, folders))
    if not shutil.which("node", path=path) or not (TOOLS / "typescript/installed").exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("TypeScript is missing; run scripts/install-typescript")

    def run(folder, *command, **env):
        env = {**os.environ, "PATH": path, **env}
        done = subprocess.run(
            command, cwd=folder, env=env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run

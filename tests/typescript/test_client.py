"""A strict TypeScript program, on types made from the OpenAPI document, compiles and runs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.server import ADMIN_KEY, WRITE_KEY, serving

HERE = Path(__file__).parent
TOOLS = HERE.parents[1] / ".tools"


def test_a_typescript_client_compiles_and_runs(tmp_path):
    node = shutil.which("node") or shutil.which("node", path=TOOLS / "node/bin")
    if not node or not (TOOLS / "typescript/installed").exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("TypeScript is missing; run scripts/install-typescript")

    def run(*command):
        done = subprocess.run([node, *command], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    (tmp_path / "node_modules").symlink_to(TOOLS / "typescript/node_modules")
    for name in ("package.json", "client.ts"):
        shutil.copy(HERE / name, tmp_path)
    with serving(tmp_path / "boards.db", keys=True) as server:
        (tmp_path / "api.json").write_bytes(server.client().get("/openapi.json").content)
        run("node_modules/.bin/openapi-typescript", "api.json", "--output", "api.ts")
        run("node_modules/.bin/tsc", "--strict", "--module", "nodenext", "client.ts")
        start = "import('./client.js').then(({ main }) => main(...process.argv.slice(1)))"
        run("--eval", start, server.url, ADMIN_KEY, WRITE_KEY)

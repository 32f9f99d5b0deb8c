"""A strict TypeScript program, on types made from the OpenAPI document, compiles and runs."""

import shutil
from pathlib import Path

from tests.support.server import ADMIN_KEY, WRITE_KEY, serving

HERE = Path(__file__).parent
TOOLS = HERE.parents[1] / ".tools"


def test_a_typescript_client_compiles_and_runs(run, tmp_path):
    (tmp_path / "node_modules").symlink_to(TOOLS / "typescript/node_modules")
    for name in ("package.json", "client.ts"):
        shutil.copy(HERE / name, tmp_path)
    with serving(tmp_path / "boards.db", keys=True) as server:
        (tmp_path / "api.json").write_bytes(server.client().get("/openapi.json").content)
        run(tmp_path, "openapi-typescript", "api.json", "--output", "api.ts")
        run(tmp_path, "tsc", "--strict", "--module", "nodenext", "client.ts")
        start = "import('./client.js').then(({ main }) => main(...process.argv.slice(1)))"
        run(tmp_path, "node", "--eval", start, server.url, ADMIN_KEY, WRITE_KEY)

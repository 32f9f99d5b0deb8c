"""What a user installs works away from the checkout."""

import subprocess
import sys
from pathlib import Path

from tests.support.server import running

ROOT = Path(__file__).parent.parent


def test_the_wheel_made_from_the_sdist_imports_serves_and_answers(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "sdist", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    (sdist,), target = tmp_path.glob("*.tar.gz"), tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-cache-dir", "--target", target, sdist], check=True)
    source = ROOT / "src" / "rankboard"
    shipped = [p for p in source.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    assert [p for p in shipped if not (target / p.relative_to(source.parent)).exists()] == []

    viewer = target / "rankboard_swagger_ui"
    assert "SmartBear" in (viewer / "NOTICE").read_text()
    assert "END OF TERMS AND CONDITIONS" in (viewer / "LICENSE").read_text()

    env, command = {"PYTHONPATH": str(target)}, target / "bin" / "rankboard"
    where = [sys.executable, "-c", "import rankboard; print(rankboard.__file__)"]
    assert subprocess.check_output(where, env=env, text=True).startswith(str(target))
    (tmp_path / "s.csv").write_text("player,score\nana,5\nbo,7\n")
    subprocess.run([command, "import", "b", "s.csv"], cwd=tmp_path, env=env, check=True)
    with running([command, "serve", "--port", 0], env, tmp_path) as server:
        assert server.client().get("/leaderboards/b/players/ana").json()["entry"]["rank"] == 2
        assert "<html" in server.client().get("/").text
        client = (ROOT / "clients/javascript/client.js").read_bytes()
        assert server.client().get("/static/client.js").content == client
        bundle = (viewer / "swagger-ui-bundle.js").read_bytes()
        assert server.client().get("/static/swagger-ui-bundle.js").content == bundle

import io
import json
import logging
import sys

import pytest

from rankboard.cli import main
from tests.support.hosting import hosted
from tests.support.server import ADMIN_KEY


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0, stdin=""):
        monkeypatch.setattr(sys, "argv", ["rankboard", *line.split(), *more])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        if status:
            assert err.startswith("error: ")
            assert err.count("\n") == 1
            return err
        return json.loads(out) if "--json" in line else out

    yield run
    # `worker` sends the process's log to this test's captured stream, which is about to close.
    logging.root.handlers.clear()
    logging.getLogger("rankboard").setLevel(logging.NOTSET)


@pytest.fixture
def server(tmp_path_factory, monkeypatch):
    """A server's URL, with its key in the environment, and the path of its store."""
    path = str(tmp_path_factory.mktemp("server") / "boards.db")
    monkeypatch.setenv("RANKBOARD_KEY", ADMIN_KEY)
    with hosted(path) as url:
        yield url, path

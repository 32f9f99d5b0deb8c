"""What `serve` does to the boards that it finds."""

import rankboard
from tests.support.server import RANKBOARD, running


def test_a_restart_leaves_alone_what_the_file_of_boards_omits(tmp_path):
    with rankboard.connect(tmp_path / "rankboard.db") as boards:
        boards.create("cup", private=True, blind=True, max_score=9)
    (tmp_path / "boards.toml").write_text('[boards.cup]\ntitle = "Cup"\n')
    command = [*RANKBOARD, "serve", "--port", 0, "--boards", "boards.toml"]
    with running(command, cwd=tmp_path), rankboard.connect(tmp_path / "rankboard.db") as boards:
        wanted = rankboard.Settings(title="Cup", private=True, blind=True, max_score=9)
        assert boards.get("cup").settings == wanted

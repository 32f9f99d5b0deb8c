"""Creates or updates the boards that `serve --board` and `serve --boards` ask for."""

from collections.abc import Sequence
from contextlib import suppress

from rankboard.boards.api.blocking import Boards
from rankboard.model.errors import BoardNotFound, SettingsConflict
from rankboard.model.input.text import board_name
from rankboard.server.logs import log


class WantedBoards:
    """The boards to prepare. They are validated on creation, before anything is written."""

    def __init__(self, names: Sequence[str], file: str | None) -> None:
        self._names = [board_name(name) for name in names]
        self._in_file = {}
        if file:
            from rankboard.files import board_file

            self._in_file = board_file.read(file)

    def __bool__(self) -> bool:
        return bool(self._names or self._in_file)

    def prepare(self, boards: Boards) -> None:
        from rankboard.files import applying

        for done in applying.match(boards, self._in_file, dry_run=False).boards:
            if done.action != "none":
                log.info("%sd board %r", done.action, done.board)
            for change in done.changes:
                if change.warning:
                    log.warning("%s of %r %s", change.setting, done.board, change.warning)
        for name in self._names:
            try:
                if not boards.get(name).settings.player_writes:
                    log.warning("board %r is left as it is, without player_writes", name)
            except BoardNotFound:
                with suppress(SettingsConflict):  # another process has just created the board
                    boards.create(name, player_writes=True)
                    log.info("created board %r", name)

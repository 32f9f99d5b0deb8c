import io
import json
from tempfile import TemporaryFile

from rankboard import files
from rankboard.files.spool import Spool, Spooled, quietly
from rankboard.model.stepping import finish


def load(boards, content, board="b", settings=None, progress=quietly, **options):
    """Import text or bytes."""
    source = io.BytesIO(content.encode() if isinstance(content, str) else content)
    options = files.ImportOptions(**options)
    return files.import_file(boards, board, source, options, settings=settings, progress=progress)


def exported(boards, board="b", format="csv", **where):
    file = io.BytesIO()
    files.export_file(boards, board, file, format, **where)
    return file.getvalue()


def records(boards, board="b", **where):
    return [json.loads(line) for line in exported(boards, board, "jsonl", **where).splitlines()]


def scores(boards, board="b", **where):
    return [(entry.player, entry.score) for entry in boards.get(board).top(1000, **where)]


def names(boards):
    return [info.name for info in boards.list()]


def stored(boards, board="b"):
    """All that a board holds, hidden parts too, in a form that does not depend on its store."""
    session, scratch = boards._async._backend._session, TemporaryFile()  # noqa: SIM115
    record, spool = finish(session.store.catalog.get(board)), Spool(scratch)
    finish(session.store.board(record).dump(spool))
    contents, view = Spooled(spool), boards.get(board).view(0)
    found = {
        "settings": record.settings,
        "counts": (view.members, view.attempts, view.total),
        "stamp": spool.counts[1],
        "bans": spool.banned,
        "members": [member for batch in contents.members() for member in batch],
        "entries": {
            period: [entry for batch in contents.entries(period) for entry in batch]
            for period in contents.periods()
        },
    }
    scratch.close()
    assert boards.check(board).problems == []
    return found

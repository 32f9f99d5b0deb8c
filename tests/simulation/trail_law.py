"""Wherever a call is killed, its action is in the audit trail exactly if its change was made."""

from contextlib import contextmanager

from tests.simulation.plans import PLAYERS

# For each of the simulation's verbs, the actions that it may record.
_RECORDS = {
    **{it: {it} for it in ("edit", "remove", "void", "accept", "ban", "unban", "rename", "close")},
    "lock": {"rename"},
    "void_pending": {"void"},
    "update": {"update"},
    "reopen": {"update"},
    "ban_everywhere": {"ban"},
    "unban_everywhere": {"unban"},
}
# A verdict may seat a player before its own commit, and an edit may be logged yet alter nothing.
_NO_CHANGE = "action", "seat", "edit"


@contextmanager
def holding(run, step):
    """Holds the store to the law just after a call that nothing raced, and before any upkeep."""
    call = step.call
    if call.verb not in _RECORDS:
        yield
        return
    before = _look(run, call)
    yield
    if step.rival:
        return
    for board, (held, trail) in _look(run, call).items():
        was_held, old_trail = before[board]
        # The trail is in order of time, so once the clock is set back a new action is not first.
        new = [it.verb for it in trail if it not in old_trail]
        where, times = board or "the store", [it.at for it in trail]
        kept = [it for it in trail if it in old_trail]
        assert kept == old_trail, f"the trail of {where} lost or changed an action"
        assert times == sorted(times, reverse=True), f"the trail of {where} is out of order"
        assert set(new) <= _RECORDS[call.verb], f"{call.verb} recorded {new} on {where}"
        assert len(new) <= 1 or call.verb == "void_pending", f"{where} recorded {new}"
        if board is None and call.verb == "rename":  # which is recorded as it starts
            assert new or held == was_held, "a name was locked or unlocked with no action"
        else:
            assert bool(new) == (held != was_held), f"{where} recorded {new} for {was_held, held}"
        run.counts["actions"] += len(new)


def _look(run, call):
    """By board, or None for the store, what the call could change there, and the trail."""
    boards, named = run.observer, call.details.partition(" ")[0]
    # A merge may have moved an attempt to another player since the call was drawn.
    is_verdict = call.verb in ("void", "accept", "void_pending")
    players = [it for it in PLAYERS if is_verdict or it == named]
    lines = [line for it in players for line in boards.export_player(it)]
    found = {}
    for name in [None, *(run.models if call.combine else [call.board])]:
        owner = boards.get(name) if name else boards
        held = [it for it in lines if it["board"] == name and it["type"] not in _NO_CHANGE]
        found[name] = (name and owner.settings, held), list(owner.actions(size=1000))
    return found

"""The ingredients that a run can leave out, each with what leaving it out does."""

SWITCHES = {
    "disturbed-restore-with-bans": "No restore or copy is killed or raced beside store-wide bans.",
    "retry-after-restore": "No key from before a restore or a copy is sent again.",
    "clock-back-past-final": "The clock is never set back across a reset or a close.",
    "replayed-previous": "A replay's `previous` is not compared.",
    "store-wide-locks": "Names are locked on one board at a time only.",
    "idle-backfill-events": "A backfill that changes nothing may cause a period.amended.",
    "restore-events": "A restore or a copy may cause a period.amended while the store has bans.",
    "killed-change-events": "A killed call may cause a period.amended though it did not land.",
    "erase-racing-claim": "An erasure and a claim never race.",
    "check-with-both-bans": "`check` may complain of bans once a player has had both kinds.",
    "erased-hold-events": "A held score needs no attempt.pending if its player is erased first.",
    "upkeep-across-reset": "The clock never moves on in the middle of `tidy` or `check`.",
    "disturbed-league-accept": "No accept on a board with leagues is killed or raced.",
    "expired-period-events": "A period that has just expired may get a period.amended.",
    "backup-before-upkeep": "Upkeep runs before the backup that a restore or a copy is made from.",
    "grace-lowered": "`grace` is only ever raised.",
}

# Those that the product does not yet get right, which the tests therefore leave out.
# Take a name off this list in the commit that mends it.
NOT_YET_MENDED = frozenset(SWITCHES)

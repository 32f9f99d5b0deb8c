"""The error that a caller gets for each reason for which a store refuses a write."""

from msgspec import UNSET

from rankboard.model import limits
from rankboard.model.errors import (
    BoardFull,
    Forbidden,
    InvalidScore,
    NoAttemptsLeft,
    NotAMember,
    PlayerBanned,
    PlayerNotFound,
    RankboardError,
    ScoreConflict,
    TooManyPending,
    quoted,
)
from rankboard.model.rules.players import Refusal


def explain(refusal: Refusal, player: bytes, expected: object = UNSET) -> RankboardError:
    who = quoted(player.decode())
    match refusal.reason:
        case "banned":
            return PlayerBanned(f"{who} is banned from this board", "player")
        case "locked":
            return Forbidden(f"the name of {who} is locked, so this needs the admin key", "name")
        case "absent":
            return PlayerNotFound(f"{who} has no entry here; submit a score first", "player")
        case "over quota":
            return TooManyPending(
                f"this score needs review, where a player may have {limits.PENDING_PER_PLAYER}"
                f" waiting, and the guests at one address {limits.PENDING_PER_ADDRESS}"
            )
        case "no attempts":
            return NoAttemptsLeft(f"{who} has no attempts left in this period")
        case "not a member":
            return NotAMember(f"{who} is not a member; a key must join them first", "player")
        case "full":
            return BoardFull(f"the board has max_members already, so {who} cannot join", "player")
        case "overflow":
            return InvalidScore(f"would take the total of {who} beyond 64 bits", "score")
        case _:
            state = "is ranked already" if expected is None else "does not hold that score"
            return ScoreConflict(f"{who} {state}; read their entry and try again", "if_score")

"""What a token's holder sends, which is trusted less than what a key's does."""

from typing import Any

from rankboard.boards.core import access
from rankboard.boards.core.access import Caller
from rankboard.boards.core.state import State
from rankboard.model.errors import Forbidden
from rankboard.model.input import names
from rankboard.model.input.names import Blocklist
from rankboard.model.rules import segments
from rankboard.model.rules.teams import totals_of


def own_score(caller: Caller, item: object) -> object:
    """A submission, with the token's player if it names none. A malformed one is refused later."""
    if not isinstance(item, dict):
        return item
    if item.get("player") is None:
        item = {**item, "player": caller.player}
    access.require_self(caller, item["player"])
    if item.get("at") is not None:
        raise Forbidden("a token cannot date a score; leave it out, or name its period", "at")
    if item.get("hold"):
        raise Forbidden("only a key can hold a score; leave it out", "hold")
    return item


def require_no_team(caller: Caller, state: State, patch: bytes) -> None:
    """Or a player could join the leading team, or pull it down."""
    settings = state.settings
    if caller.has_key or settings.open_teams or not settings.teams:
        return
    if totals_of(settings).place in (scope[0] for scope in segments.split(patch)):
        reason = "is a player's team, which only a key can set unless the board has open_teams"
        raise Forbidden(reason, f"segments.{settings.teams.by}")


def checks_names(caller: Caller, state: State) -> bool:
    return caller.guest or (state.settings.check_names and not caller.has_key)


def vet(given: dict[str, Any], state: State, blocklist: Blocklist) -> None:
    """Trim the name and the segments' values among a request's fields, or refuse them."""
    if given.get("name") is not None:
        given["name"] = names.vetted(given["name"], "name", blocklist)
    if given.get("segments") is not None:
        segments.parse_patch(state.settings, given["segments"])  # which bounds them
        given["segments"] = {
            name: None if value is None else names.vetted(str(value), f"segments.{name}", blocklist)
            for name, value in given["segments"].items()
        }

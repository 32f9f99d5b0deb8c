"""What a token's holder sends, which is trusted less than what a key's does."""

from typing import Any

from rankboard.boards import access
from rankboard.boards.access import Caller
from rankboard.boards.state import State
from rankboard.model import names, segments
from rankboard.model.errors import Forbidden
from rankboard.model.names import Blocklist


def own_score(caller: Caller, item: object) -> object:
    """A submission, with the token's player if it names none. A malformed one is refused later."""
    if not isinstance(item, dict):
        return item
    if item.get("player") is None:
        item = {**item, "player": caller.player}
    access.require_self(caller, item["player"])
    if item.get("at") is not None:
        raise Forbidden("a token cannot date a score; leave it out", "at")
    if item.get("hold"):
        raise Forbidden("only a key can hold a score; leave it out", "hold")
    return item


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

"""Players with no account. Nothing is stored: a guest is whoever holds their token."""

from msgspec import Struct
from starlette.responses import Response

from rankboard.boards.core.access import Access
from rankboard.boards.core.request import Request, Route
from rankboard.model.errors import Forbidden
from rankboard.model.shapes import to_json
from rankboard.server.api.handlers import handles
from rankboard.server.callers.tokens import new_guest_id
from rankboard.server.logs import log
from rankboard.server.problems import RateLimited
from rankboard.server.traffic.call import Call


class Guest(Struct):
    """A guest's id and token. `expires` is in seconds since 1970."""

    player: str
    token: str
    expires: int


@Route("POST", "/guests", Access.ANYONE, uses_store=False, errors=(RateLimited,))
class CreateGuest(Request[Guest]):
    """Make a guest, on a server that takes them. A guest's token is renewed; others are refused."""


@handles(CreateGuest, {200: Guest, 201: Guest})
async def _guest(call: Call, request: CreateGuest) -> Response:
    if not call.door.takes_guests:
        raise Forbidden("this server takes no guests; start it with --guests")
    if call.caller.player and not call.caller.guest:
        raise Forbidden("that token is not a guest's; for a new guest, send none")
    if not call.caller.guest:
        call.require_known_address()
        call.loads.new_guests.spend(1, address := call.address())
        log.debug("a new guest counts against %s", address)
    player = call.caller.player or new_guest_id()
    guest = Guest(player, *call.door.keys.mint_guest(player))
    status = 200 if call.caller.guest else 201
    return Response(to_json(guest), status, {"cache-control": "no-store"}, "application/json")

"""Merges, erasures and exports as a token asks for them, and merges in very short steps."""

import json

from rankboard.boards.accounts import exporting, histories, moving
from rankboard.boards.accounts.erasing import ErasePlayer
from rankboard.boards.accounts.exporting import ExportPlayer
from rankboard.boards.accounts.merging import MergePlayer
from rankboard.boards.api.blocking import finish, local
from rankboard.boards.core.access import Caller
from tests.support.short_pages import shorten_pages


def shorten_steps(set_attribute):
    shorten_pages(set_attribute)
    set_attribute(moving, "_PERIODS_PER_STEP", 1)
    set_attribute(moving, "STAGE_ENTRIES", 2)
    set_attribute(moving, "_CLAIMS_PER_STEP", 2)
    set_attribute(histories, "_PERIODS_PER_STEP", 2)
    set_attribute(exporting, "_PER_STEP", 2)


def merge_by_token(boards, guest, player, *, names=(), holder=None, is_guest=False):
    """`names` are the private boards that the token names, and `holder` is its player."""
    caller = Caller("player", holder or player, frozenset(names), guest=is_guest)

    async def merge():
        request = MergePlayer(player, verified_guest=guest)
        return (await local(boards, "merge").answer(request, caller)).boards

    return finish(merge())


def erase_by_token(boards, guest):
    async def erase():
        caller = Caller("player", guest, guest=True)
        return (await local(boards, "erase").answer(ErasePlayer(guest), caller)).boards

    return finish(erase())


def export_by_token(boards, player, *, holder=None):
    caller = Caller("player", holder or player)

    async def export():
        chunks = await local(boards, "export").answer(ExportPlayer(player), caller)
        return [json.loads(line) async for chunk in chunks for line in chunk.splitlines()]

    return finish(export())

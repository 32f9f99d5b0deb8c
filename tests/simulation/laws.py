"""The laws that can be held against the store's own replies, whatever the models say.

The models hold the rest: which scores review must hold, and so who may be paid; which events are
due; and that a retry is a replay.
"""

from collections import defaultdict
from itertools import product

from tests.simulation.plans import PLAYERS
from tests.support.checks import outside_trail


class Laws:
    def __init__(self, store):
        self._store = store
        # Each is a board, a period and a player.
        self._paid = set()
        self._erased, self._merged = set(), set()
        # By board, the entries of each period that was last read as final.
        self._finals = {}
        # By board, the events that have been read.
        self._events = {}

    def note_replies(self, step):
        """No prize is paid twice. An erasure deletes claims, even one that a kill cut short."""
        erased = {call.erases for call in step.calls}
        erased |= {
            player for call in step.calls if call.merges and step.rival for player in call.merges
        }
        for call, reply in (step.rival, step.rival_reply), (step.call, step.reply):
            if call and call.claims and isinstance(reply, tuple) and not reply[1]:
                prize = (call.board, *call.claims)
                assert prize not in self._paid or prize[2] in erased, f"{prize} was paid twice"
                self._paid.add(prize)
        self._paid = {prize for prize in self._paid if prize[2] not in erased}
        if step.call.merges:
            self._follow_merge(*step.call.merges, is_certain=isinstance(step.reply, int))
        replies = zip(step.calls, (step.reply, step.rival_reply), strict=False)
        finished = [call for call, reply in replies if reply not in (None, "not_final")]
        self._erased |= {call.erases for call in finished if call.erases}
        self._merged |= {call.merges[0] for call in finished if call.merges}
        # The audit trail names the players of a merge.
        self._erased -= {player for call in step.calls for player in call.merges or ()}
        # So it does one whose ban is lifted just after their erasure.
        self._erased -= {call.details for call in step.calls if call.verb.startswith("unban")}

    def _follow_merge(self, old, new, *, is_certain):
        """Nor is it paid again under another id."""
        moved = {prize for prize in self._paid if prize[2] == old}
        self._paid = self._paid - moved | {(*prize[:2], new) for prize in moved if is_certain}

    def check_finals(self, board, step, tops, stages):
        """A final period changes only by an admin's act, or goes when its time is up."""
        before = {} if any(call.is_admin for call in step.calls) else self._finals.get(board, {})
        self._finals[board] = after = {}
        for period, top in tops.items():
            if isinstance(top, str):
                continue
            shown = [*top, *(it for stage in stages.get(period, ()) for it in stage.top)]
            entries = [(it.player, it.score, it.at, it.metadata, it.segments) for it in shown]
            if period in before:
                assert top.final, f"{period} on {board} is no longer final"
                assert entries == before[period], f"{period} on {board} changed after it was final"
            if top.final and entries:
                after[period] = entries

    def check_totals(self, settings, tops, stages):
        """A total is the sum of the stages that count, and a player with enough of them has one."""
        for period, listed in stages.items():
            held = defaultdict(list)
            for entry in (it for stage in listed for it in stage.top):
                held[entry.player].append(entry.score)
            sums = {
                player: sum(sorted(own, reverse=settings.order == "desc")[: settings.best_stages])
                for player, own in held.items()
                if len(own) >= settings.fewest_stages
            }
            totals = {it.player: it.score for it in tops[period]}
            assert totals == sums, (
                f"the totals of {period} are {totals}, but its stages make {sums}"
            )

    def check_erasures(self, models, *, look):
        """An erased id is nowhere in the store, until it is banned or comes back.

        Likewise a merged id is nowhere but in the audit trail.
        """
        known = {it for it in PLAYERS if any(model.knows(it) for model in models)}
        self._erased, self._merged = self._erased - known, self._merged - known
        records = self._store.contents() if look and self._erased | self._merged else []
        for gone, searched in (self._erased, records), (self._merged, outside_trail(records)):
            for player, record in product(sorted(gone), searched):
                assert player.encode() not in record, f"{player} is gone, but is in {record}"

    def new_events(self, board, events):
        """An event stays in the feed as it was recorded, and no two share an id."""
        seen = self._events.get(board, [])
        assert events[: len(seen)] == seen, f"the feed of {board} has lost or changed an event"
        assert len({it.id for it in events}) == len(events), f"two events of {board} share an id"
        self._events[board] = events
        return events[len(seen) :]

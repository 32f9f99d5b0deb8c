"""The model of who may enter a board, and of how many scores they may send."""

from tests.simulation.season_model import SeasonModel
from tests.support.competition import Promise
from tests.support.law import Refused

_KEPT_OUT = "not_a_member", "board_full", "no_attempts_left"


class EntryModel(SeasonModel):
    def __init__(self, settings, now):
        super().__init__(settings, now)
        self.max_attempts = settings.get("max_attempts")
        self.max_members = settings.get("max_members")
        self.members_only = False
        # By player, stage and period, the attempts that were used and those that were granted.
        self.used = {}
        # By idempotency key, the reply to a grant.
        self.grants = {}

    def playing(self):
        return self.period(self.kinds[0])

    def attempts_left(self, player, stage):
        used, granted = self.counted(player, stage, self.playing())
        return max(0, self.max_attempts + granted - used)

    def counted(self, player, stage, period):
        return self.used.get((player, stage, period), (0, 0))

    def count(self, player, stage, period, used, granted):
        """Counts are remembered for the periods that take scores, and for one before those."""
        self.used[player, stage, period] = used, granted
        if period.start:
            oldest = self.period(period.kind, self.clock() - self.grace, ago=1)
            for key in [it for it in self.used if it[:2] == (player, stage)]:
                if key[2].start < oldest.start:
                    del self.used[key]

    def submit(self, items, backfill):
        try:
            return super().submit([it | {"is_free": backfill} for it in items], backfill)
        except Refused as refusal:
            # A list with two faults may be refused for either.
            if refusal.args[0] in _KEPT_OUT and any(it["player"] in self.banned for it in items):
                raise Refused(self.choose([refusal.args[0], "player_banned"])) from None
            raise

    def join(self, player, name, patch, tier):
        if not self.closed:
            self._admit(player, by_joining=True)
        super().join(player, name, patch)
        if tier:
            self.promises[player] = Promise(self.leagues["tiers"].index(tier), is_exact=True)

    def grant(self, player, stage, n, key):
        if key in self.grants:
            return self.grants[key]
        if not self.max_attempts or self.closed:
            raise Refused("board_closed" if self.max_attempts else "no_attempt_limit")
        self._admit(player)
        self._enter(player)
        used, granted = self.counted(player, stage, self.playing())
        used = min(used, self.max_attempts + granted)
        self.count(player, stage, self.playing(), used, granted + n)
        self.grants[key] = self.attempts_left(player, stage)
        return self.grants[key]

    def erase(self, player):
        self.used = {key: used for key, used in self.used.items() if key[0] != player}
        return super().erase(player)

    def _admit(self, player, *, by_joining=False):
        if player in self.banned:
            raise Refused("player_banned")
        if player not in self.data.members:
            if self.members_only and not by_joining:
                raise Refused("not_a_member")
            if self.max_members and self.member_count() >= self.max_members:
                raise Refused("board_full")

    def _submit(self, item, periods, rivals):
        self._admit(player := item["player"])
        if self.max_attempts and not item["is_free"]:
            period = periods[0] if periods[0].kind == self.kinds[0] else self.playing()
            used, granted = self.counted(player, item.get("stage"), period)
            if used >= self.max_attempts + granted:
                raise Refused("no_attempts_left")
            self.count(player, item.get("stage"), period, used + 1, granted)
        return super()._submit(item, periods, rivals)

    def _all_or_none(self, work):
        used = dict(self.used)
        try:
            return super()._all_or_none(work)
        except Refused:
            self.used = used
            raise

"""What the store shows of one board after a step, held against one model."""

from collections import Counter
from functools import cache

from rankboard import RankboardError
from tests.simulation.board_model import serial_of
from tests.simulation.plans import PLAYERS
from tests.simulation.season_verbs import read_winners
from tests.support.agreement import as_rows
from tests.support.almanac import period_before

# Further than any run's periods go back.
_LONGEST_LINGERING = 60


class Mismatch(AssertionError):
    """The store differs from one model, though another may yet agree with it."""


def require_equal(what, found, expected):
    if expected != found:
        raise Mismatch(f"{what}\n      store: {found}\n      model: {expected}")


def reply_of(call, *arguments, **options):
    """Its result, or the code of its error."""
    try:
        return call(*arguments, **options)
    except RankboardError as error:
        return error.code


def _to_milliseconds(instant):
    """The store parts writes of one instant by microseconds, and promises only their order."""
    return instant.replace(microsecond=instant.microsecond // 1000 * 1000)


def _comparable(rows):
    return [tuple(row._replace(at=_to_milliseconds(row.at).isoformat())) for row in rows]


class Reading:
    """One board between two steps. Each read is made once, however many models ask for it."""

    def __init__(self, boards, board, land, attempt_ids):
        self._boards, self._board, self._land = boards, board, land
        self._attempt_ids = attempt_ids
        self.read = cache(self._read)
        # The pages of the periods that were read, by id.
        self.tops = {}
        # Likewise their stages, each with all of its entries.
        self.stages = {}
        # The periods whose winners were read.
        self._judged = set()

    def _read(self, verb, *arguments, **options):
        if verb == "store_bans":
            return self._boards.bans()
        if verb == "winners":
            return reply_of(read_winners, self._board, *arguments)
        return reply_of(getattr(self._board, verb), *arguments, **options)

    def top(self, period_id):
        self.tops[period_id] = self.read("top", 100, period=period_id)
        return self.tops[period_id]

    def lingering(self, model, now):
        """By kind, the start of the oldest period that can be read."""
        found = {}
        for kind in model.kinds if model.announce else ():
            if kind != "all-time":
                period = model.period(kind, now)
                for _ in range(_LONGEST_LINGERING):
                    earlier = period_before(period, model.timezone)
                    if earlier.end < model.created_at or self.top(earlier.id) == "period_not_found":
                        break
                    period = earlier
                found[kind] = period.start
        return found

    def compare(self, model):
        require_equal("the merge that is left unfinished", None, model.merging)
        self._compare_players(model)
        if model.history:
            self._compare_attempts(model)
        periods = list(dict.fromkeys([*model.current(), *model.data.entries]))
        for period in periods:
            self._compare_ranking(model, period)
        for period in sorted(model.expired)[-3:]:
            top = self.top(period.id)
            if top != "period_not_found":
                require_equal(f"the entries of {period.id}, which expired", as_rows(top), [])
        for period in periods[:1] + periods[-2:]:
            self._compare_groups(model, period)
        self.compare_winners(model)

    def _compare_players(self, model):
        require_equal("the board's bans", list(self.read("bans")), sorted(model.own_bans))
        require_equal("the store's bans", list(self.read("store_bans")), sorted(model.store_bans))
        view = self.read("view", 1)
        require_equal(
            "the status, and the counts of members and attempts",
            (view.status, view.members, view.attempts),
            ("closed" if model.closed else "open", model.member_count(), model.data.attempts),
        )
        settings = self._board.settings
        require_equal(
            "grace, retain, review_top and the prizes",
            (settings.grace, settings.retain, settings.review_top, [*map(_name, settings.prizes)]),
            (
                model.grace.total_seconds(),
                model.retain,
                model.review_top,
                [band["name"] for band in model.prizes],
            ),
        )
        require_equal("the stages", list(settings.stages or ()), model.stages or [])
        names = "max_attempts", "max_members", "members_only", "promote_min_score"
        rules = [[getattr(it, name) for name in names] for it in (settings, model)]
        require_equal("the tournament's rules", *rules)
        members = sorted(it.player for it in self.read("members"))
        require_equal("the members", members, sorted(model.data.members))
        for player in PLAYERS if model.max_attempts else ():
            for stage in (model.stages or [None])[:2]:
                left = self.read("attempts_left", player, stage=stage)
                what = f"the attempts that {player} has left in {stage}"
                require_equal(what, left, model.attempts_left(player, stage))
        for player in sorted(model.banned - model.data.members.keys()):
            member = self.read("member", player)
            require_equal(f"the profile of {player}", (member.name, member.segments), (None, {}))
        for player, (_, marks) in model.data.members.items():
            member = self.read("member", player)
            values = {segment: each[-1].value for segment, each in marks.items()}
            require_equal(
                f"the name, lock and land of {player}",
                member and (member.name, member.locked, member.segments.get("land")),
                (model.name_of(player), player in model.locked, values.get("land")),
            )

    def _compare_attempts(self, model):
        for player in PLAYERS:
            listed = self.read("history", player, 1000)
            self._attempt_ids.update((serial_of(it), it.id) for it in listed)
            require_equal(
                f"the attempts of {player}",
                [(serial_of(it), it.state, _to_milliseconds(it.at), it.stage) for it in listed][
                    ::-1
                ],
                [
                    (serial_of(it), it.kind, _to_milliseconds(it.at), it.stage)
                    for it in model.attempts(player)
                ],
            )
        queue = list(map(serial_of, self.read("pending", 1000)))
        require_equal("the queue for review", queue, list(map(serial_of, model.pending())))

    def _compare_ranking(self, model, period):
        top = self.top(period.id)
        if isinstance(top, str):
            raise Mismatch(f"{period.id} should be kept, but reads as {top}")
        rows = _comparable(model.ranking(period))
        require_equal(f"the ranking of {period.id}", _comparable(as_rows(top)), rows)
        require_equal(f"whether {period.id} is final", top.final, model.final(period))
        if model.stages:
            self.stages[period.id] = self.read("stages", None, 100, period=period.id)
        for stage in self.stages.get(period.id, ()):
            rows = _comparable(model.ranking(period, stage=stage.name))
            require_equal(f"{stage.name} of {period.id}", _comparable(as_rows(stage.top)), rows)

    def _compare_groups(self, model, period):
        for stage in None, *(model.stages or ())[:2]:
            top = self.read("top", 100, period=period.id, segment=f"land:{self._land}", stage=stage)
            rows = _comparable(model.ranking(period, ("land", self._land), stage))
            require_equal(f"{self._land} in {period.id} {stage}", _comparable(as_rows(top)), rows)
        if model.teams:
            page = self.read("teams", period=period.id)
            teams = [(it.team, it.rank, it.score, it.members) for it in page]
            require_equal(f"the teams of {period.id}", teams, model.team_table(period))
        for player in PLAYERS if model.leagues else ():
            league = self.read("league", player, period=period.id)
            tier, cohort, table = model.league(player, period)
            require_equal(
                f"the league of {player} in {period.id}",
                (league.tier, league.cohort, [(it.player, it.zone) for it in league]),
                (tier, cohort, [(row.player, zone) for row, zone in table]),
            )

    def compare_winners(self, model):
        """Only where the cut-offs are fixed already, since asking would fix them."""
        for period in model.data.entries:
            ending = model.ending(period)
            if ending.has_cutoffs and model.final(period):
                found = self.read("winners", period)
                self._judged.add(period)
                possible = {it: model.winners_by(it, period) for it in model.possible(period)}
                fitting = frozenset(it for it, winners in possible.items() if winners == found)
                if not fitting:
                    require_equal(f"the winners of {period.id}", found, min(possible.values()))
                model.narrow(period, fitting)

    def tell_of_fixed_cutoffs(self, model):
        """Winners that were read for the sake of another model have fixed them in this one too."""
        for period in self._judged & model.data.entries.keys():
            model.fix(period)

    def compare_events(self, model, events):
        """`events` are those recorded since the last such call. Upkeep must have run."""
        self._compare_holds(model, [it.attempt for it in events if it.type == "attempt.pending"])
        counts = Counter((it.type, it.period) for it in events if it.type != "attempt.pending")
        for period, ending in model.endings.items():
            finals = counts.pop(("period.final", period.id), 0)
            amendments = counts.pop(("period.amended", period.id), 0)
            is_kept = period in model.data.entries
            has_winners = is_kept and model.has_winners(period)
            if finals > (ending.may_be_announced and not ending.is_announced):
                raise Mismatch(f"a period.final for {period.id} that was not due")
            is_announced = ending.is_announced or bool(finals)
            if has_winners and not is_announced:
                raise Mismatch(f"no period.final for {period.id}")
            if amendments > ending.changes * is_announced:
                raise Mismatch(f"a period.amended for {period.id} without its change")
            if is_kept and model.final(period) and model.ran(period):
                if ending.is_amendment_due and not amendments:
                    raise Mismatch(f"no period.amended for a change to {period.id}")
                model.amend(period, changes=0, is_amendment_due=False)
            else:
                model.amend(period, changes=(ending.changes - amendments) * is_announced)
            model.amend(period, is_announced=is_announced)
            if has_winners:
                model.fix(period)
        require_equal("events for periods that never ended", list(counts), [])

    def _compare_holds(self, model, announced):
        """A score that was erased in the step that sent it may never have shown its id."""
        strangers = list(announced)
        unknown = []
        for serial in sorted(model.unannounced_holds):
            attempt = self._attempt_ids.get(serial)
            if attempt in strangers:
                strangers.remove(attempt)
            elif attempt is None:
                unknown.append(serial)
            else:
                raise Mismatch(f"no attempt.pending for the score with serial {serial}")
        if len(strangers) > len(unknown):
            raise Mismatch("an attempt.pending without a held score")
        if len(strangers) < len(unknown):
            raise Mismatch(f"no attempt.pending for one of the scores with serials {unknown}")
        model.unannounced_holds = set()


def _name(band):
    return band.name

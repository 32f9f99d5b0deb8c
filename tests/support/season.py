"""The walk, on boards with windows, seasons, leagues and teams, which grow as it goes."""

import csv
import io
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zoneinfo import ZoneInfo

import rankboard
from rankboard import files
from tests.support.agreement import as_row, as_rows, where
from tests.support.checks import pages, tidy_fully
from tests.support.competition import Competition
from tests.support.law import Refused
from tests.support.machine import COLUMNS, PLAYERS, SECONDS_AWAY, VALUES
from tests.support.walk import Walk

HOUR, DAY = 3600, 86_400
CROWD = PLAYERS[:9]
TIERS = ["tin", "sil-ver", "gold"]
WEIGHTS = {
    "a_round": 14,
    "a_verdict": 16,
    "a_move": 6,
    "a_ban": 5,
    "an_erasure": 2,
    "a_wait": 10,
    "a_reset": 6,
    "a_switch": 1,
    "an_import": 4,
    "a_copy": 2,
    "a_close": 2,
    "some_growth": 5,
}


class Plan(NamedTuple):
    # Shortly before the zone's clocks change.
    start: str
    # About how many seconds lie between two resets.
    pace: int
    settings: dict
    # Updates that are made along the way, in this order.
    growth: list

    @property
    def capabilities(self):
        """Those that a store needs for it."""
        return {"leagues", "teams"} & {it for each in (self.settings, *self.growth) for it in each}


PLANS = {
    # A day of 23 hours.
    "league": Plan(
        "2025-03-08T04:58:00Z",
        DAY,
        {
            "timezone": "America/New_York",
            "periods": ["daily"],
            "leagues": {"tiers": TIERS, "size": 3, "promote": 1, "relegate": 1},
        },
        [
            {"segments": ["land"]},
            {"periods": ["daily", "all-time"], "teams": {"by": "land", "top": 2}},
        ],
    ),
    # A season with a midnight that never comes.
    "league-of-seasons": Plan(
        "2025-09-05T12:00:00Z",
        2 * DAY,
        {
            "timezone": "America/Santiago",
            "periods": ["every:2d:2025-10-01", "rolling:2d"],
            "retain": 0,
            "columns": COLUMNS[:2],
            "segments": ["guild", "land"],
            "teams": {"by": "land"},
            "leagues": {"tiers": TIERS, "size": 4, "promote": 2, "relegate": 2},
        },
        [{"periods": ["every:2d:2025-10-01", "rolling:2d", "weekly"]}],
    ),
    # A day of 25 hours, whose midnight comes twice.
    "days": Plan(
        "2025-11-01T03:57:00Z",
        DAY,
        {"timezone": "America/Havana", "periods": ["rolling:3d"], "segments": ["land"]},
        [
            {"teams": {"by": "land"}},
            {"periods": ["rolling:3d", "every:3d:2024-02-29"], "segments": ["land", "guild"]},
        ],
    ),
    # Clocks that go back by half an hour, so that one hour has 90 minutes.
    "hours": Plan(
        "2025-04-05T12:58:00Z",
        HOUR,
        {
            "timezone": "Australia/Lord_Howe",
            "periods": ["all-time", "rolling:3h"],
            "grace": 600,
            "columns": COLUMNS[:2],
            "segments": ["land"],
            "teams": {"by": "land", "top": 1},
        },
        [{"periods": ["all-time", "rolling:3h", "rolling:2d"]}],
    ),
    # A day of 23 hours, on a board that every store can hold.
    "windows": Plan(
        "2025-03-29T22:57:00Z",
        DAY,
        {"timezone": "Europe/Oslo", "periods": ["rolling:3d"], "segments": ["land"]},
        [{"periods": ["rolling:3d", "every:3d:2024-02-29"], "segments": ["land", "guild"]}],
    ),
}


class Season(Walk):
    reference = Competition
    weights = Walk.weights | WEIGHTS

    def __init__(self, store, run, face, plan):
        super().__init__(store, run, face)
        self.plan = plan
        self.growth = list(self.plan.growth)
        # What the walk came across, to show that it gets somewhere.
        self.seen = Counter()

    def set_out(self):
        self.begin(self.workable(self.plan.settings), self.plan.start)
        self.zone = ZoneInfo(self.model.timezone)
        self.offset = self.clock().astimezone(self.zone).utcoffset()
        self.an_import(None)  # which an empty board takes in bulk
        self.a_round(None)

    def workable(self, settings):
        """Where the lowest wins, teams need `top`."""
        if "teams" in settings and self.run.rules[0] == "asc":
            return settings | {"teams": {"top": 3} | settings["teams"]}
        return settings

    # Steps

    def a_round(self, _):
        """Most of the crowd plays, so that cohorts fill and teams have reserves."""
        able = [player for player in CROWD if player not in self.model.banned]
        self.send([self.modest_item(player) for player in self.random.sample(able, 7)])

    def modest_item(self, player, **more):
        drawn = {"player": player, "score": self.random.choices(range(-1, 4), k=3), **more}
        moved = {"segments": {"land": self.random.choice(VALUES[:-1])}} if self.maybe(0.4) else {}
        return self.item(drawn | moved)

    def an_import(self, _):
        self.pass_stamps()
        model, random, text = self.model, self.random, io.StringIO()
        scores = [column["name"] for column in self.plan.settings.get("columns", [{"name": "a"}])]
        writer = csv.writer(text)
        writer.writerow(["player", "at", "land", *scores])
        players, times = set(), [*SECONDS_AWAY[:6], -self.plan.pace, -2 * self.plan.pace]
        for player in random.choices(CROWD, k=8):
            item = self.modest_item(player, at=random.choice(times))
            with suppress(Refused):  # the file has only good rows
                model.submit([item], backfill=True)
                land = item.get("segments", {}).get("land")
                writer.writerow([player, item["at"].isoformat(), land, *item["score"]])
                players.add(player)
        if not players:
            return
        segment = [name for name in self.segments if name == "land"]
        options = files.ImportOptions(
            player="player", at="at", score=scores, segment=segment, again=True
        )
        with rankboard.connect(self.url, clock=self.clock) as direct:
            files.import_file(direct, "b", io.BytesIO(text.getvalue().encode()), options)
        self.pass_stamps()
        for player in sorted(players) if model.history else ():
            self.learn_ids(player)

    def pass_stamps(self):
        """On Cosmos DB each connection counts its own, which shows if the clock stands still."""
        self.clock.set(self.model.next_stamp())

    def learn_ids(self, player):
        """An import does not say which ids its attempts got."""
        newest_first = reversed(self.model.attempts(player))
        for event, attempt in zip(newest_first, self.board.history(player), strict=False):
            self.ids.setdefault(event.number, (player, attempt.id))

    def a_copy(self, _):
        """To a SQLite file, and back over the board."""
        with (
            TemporaryDirectory() as folder,
            rankboard.connect(self.url, clock=self.clock) as direct,
            rankboard.connect(str(Path(folder, "copy.db")), clock=self.clock) as other,
        ):
            files.copy(direct, other)
            files.copy(other, direct, existing="replace")
        self.sent = None

    def a_close(self, player):
        """Periods go by, while `retain` stands still and an admin carries on."""
        self.wait(1)  # a close at the instant of a reset would keep one more period
        self.fold()
        self.board.close()
        self.model.closed = self.clock()
        steps = [self.a_score, self.a_verdict, self.an_edit, self.an_import, self.a_restore]
        for step in self.a_wait, *self.random.sample(steps, 3):
            step(player)
            self.check_step(player, self.check_rankings())
        self.fold()
        self.reopen()

    def some_growth(self, _):
        if self.growth:
            model, changes = self.model, self.workable(self.growth.pop(0))
            self.fold()
            self.board.update(**changes)
            model.kinds = changes.get("periods", model.kinds)
            model.teams = changes.get("teams", model.teams)
            self.segments = changes.get("segments", self.segments)
            self.seen["growth"] += 1

    def any_wait(self):
        return self.plan.pace * self.random.choice([0.01, 0.3, 0.3, 1, 1, 1, 2.5])

    def any_grace(self):
        return 0 if self.model.leagues else self.random.choice([0, 60, self.plan.pace + 60])

    def a_ban(self, player):
        self.settle()
        super().a_ban(player)

    def an_erasure(self, player):
        self.settle()
        super().an_erasure(player)

    def judge(self, number, state):
        self.settle()
        super().judge(number, state)

    def settle(self):
        """Until upkeep has been, a correction can still change who leaves an expired cohort."""
        if self.model.finishes:
            tidy_fully(self.boards)

    # After every step

    def check_step(self, player, rankings):
        super().check_step(player, rankings)
        model, random = self.model, self.random
        self.seen["clock change"] += self.clock().astimezone(self.zone).utcoffset() != self.offset
        # Not every period, since reading one that is older than `teams` adds it up.
        for period in model.current()[0], random.choice(list(rankings)):
            if model.teams:
                self.check_teams(period)
            if model.leagues and period.kind == model.kinds[0]:
                self.check_league(player, period)
                self.check_league(random.choice(CROWD), period)

    def check_teams(self, period):
        board, table, here = self.board, self.model.team_table(period), {"period": period.id}
        expected = [rankboard.Team(*team) for team in table]
        assert [team for page in pages(board.teams, size=2, **here) for team in page] == expected
        name, names = self.random.choice(VALUES[:-1]), [team.team for team in expected]
        standing = board.team(name, 1, **here)
        if name in names:
            n = names.index(name)
            assert (standing.team, standing.around) == (
                expected[n],
                expected[max(n - 1, 0) : n + 2],
            )
            self.seen["teams"] += 1
        else:
            assert standing is None

    def check_league(self, player, period):
        tier, cohort, table = self.model.league(player, period)
        league = self.board.league(player, period=period.id)
        assert (league.tier, league.cohort) == (tier, cohort)
        assert [(as_row(entry), entry.zone) for entry in league] == table
        ends_at = sorted([period.start, self.model.closed or period.end, period.end])[1]
        assert (league.final, league.ends_at) == (self.model.final(period), ends_at)
        if cohort:
            top = self.board.top(**where(period, ("league", cohort)))
            assert as_rows(top) == [row for row, _ in table]
        self.seen.update(zone for _, zone in table)

"""One run of the simulation, on an empty store. Its seed decides everything."""

from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial
from itertools import count
from random import Random
from unittest.mock import patch

import rankboard
from tests.simulation import outcomes, plans, player_verbs, score_verbs, season_verbs, setting_back  # noqa: F401 - they register their verbs
from tests.simulation.comparison import Mismatch, Reading, reply_of, require_equal
from tests.simulation.interception import Connection, Killed
from tests.simulation.laws import Laws
from tests.simulation.outcomes import Step
from tests.simulation.season_model import SeasonModel
from tests.simulation.verbs import VERBS, Draw
from tests.support.clock import FrozenClock

STEPS = 120
# A run ends before its first events would expire.
_LONGEST = timedelta(days=22)
# It also ends once a board could be in this many states that no read tells apart.
_MOST_MODELS = 12
# These read the store as they are drawn, or are no call, so they are never the second of two.
_NEVER_RIVALS = ("restore", "copy", "clock_back")


class Failure(AssertionError):
    def __init__(self, steps, reason):
        super().__init__("\n".join([*steps, reason]))
        self.reason = reason


class Run:
    def __init__(self, store, seed, without=frozenset(), *, races=True):
        """`store` is one of tests/support/stores.py, and `without` has names from switches.py."""
        self.store, self.seed, self.without, self._races = store, seed, frozenset(without), races
        self.random, self.clock = Random(seed), FrozenClock(plans.START)
        # What was exercised.
        self.counts = Counter()
        self.log = []
        # By board, the models that agree with all that the store has shown.
        self.models = {}
        # For the verbs: numbers for submissions, each one's attempt, and the calls that had keys.
        self.serials, self.attempt_ids, self.keyed = count(1), {}, defaultdict(list)
        self.settings_changed_at = self.clock()
        self._laws = Laws(store)
        # By board and verb, how many points each call has had, after a first guess.
        self._points = {}
        self._had_both_bans = False

    def play(self, steps):
        with ExitStack() as stack:
            # The product's random tokens decide the order of jobs that are due together.
            stack.enter_context(patch("secrets.token_bytes", Random(f"{self.seed}").randbytes))
            try:
                self._begin(stack)
                ends = self.clock() + _LONGEST
                while self.counts["steps"] < steps and self.clock() < ends:
                    self._step()
                    if max(map(len, self.models.values())) > _MOST_MODELS:
                        self.counts["runs ended early"] += 1
                        break
                self._settle()
            except Exception as error:
                lines = [f"seed {self.seed}, without {sorted(self.without)}", *self.log]
                why = f"seed {self.seed} failed: {type(error).__name__}: {error}"
                raise Failure(lines, why) from error
        return self.counts

    def _begin(self, stack):
        # Loading a script takes round trips, so each run must start without any.
        for node in self.store.servers.primaries() if hasattr(self.store, "servers") else ():
            node.client.script_flush()
        self.observer = stack.enter_context(rankboard.connect(self.store.url, clock=self.clock))
        self._boards = {}
        refused = getattr(self.store, "refuses", ())
        for name, settings in plans.draw_boards(self.random, refused).items():
            self.log.append(f"create {name} {settings}")
            self._boards[name] = self.observer.create(name, **settings)
            self.models[name] = [SeasonModel(settings, self.clock(), self.without)]
        # Periods from before a board was made are never announced, so no score is dated in one.
        self.clock.advance(days=4)
        self._connections = [self._connect(), self._connect()]
        stack.callback(lambda: [connection.close() for connection in self._connections])
        self._settle()

    def _connect(self):
        return Connection(self.store.url, self.clock, self._boards)

    # Steps

    def _step(self):
        random = self.random
        self.counts["steps"] += 1
        self.clock.advance(seconds=1)
        random.shuffle(self._connections)
        board = random.choice(list(self._boards))
        if random.random() < 0.02 and "clock-back-past-final" not in self.without:
            for call in setting_back.score_behind_a_final_period(self, board):
                call.board = board
                self._make(call)
            return
        call, draw = self._draw(board, VERBS)
        kinds = ["none", "kill", "race", "kill, then another call"]
        (kind,) = random.choices(kinds, [35, 30, 25 * self._races, 10 * self._races])
        if call.moves_clock_to or call.rivals == ():
            kind = "none"
        rival = None
        if kind in kinds[2:]:
            rival, _ = self._draw(board, self._rivals_of(call), like=draw)
        self._make(call, rival, kills=kind.startswith("kill"))
        if random.random() < 0.08:
            self._settle()

    def _draw(self, board, names, like=None):
        while True:
            (name,) = self.random.choices(list(names), [VERBS[it][1] for it in names])
            draw = Draw(self, board, like)
            if call := VERBS[name][0](draw):
                call.verb, call.board = name, board
                return call, draw

    def _rivals_of(self, call):
        names = [it for it in call.rivals or VERBS if it not in _NEVER_RIVALS]
        if call.verb in ("erase", "claim") and "erase-racing-claim" in self.without:
            names = [it for it in names if {it, call.verb} != {"erase", "claim"}]
        if call.verb in ("tidy", "check") and "upkeep-across-reset" in self.without:
            names = [it for it in names if it not in ("reset", "wait")]
        return names

    def _make(self, call, rival=None, *, kills=False):
        step, (own, other) = Step(call, self.clock()), self._connections
        self.log.append(f"{self.clock():%d %T.%f} {call.board}: {call.verb} {call.details}")
        recent = self._points.setdefault((call.board, call.verb), [60 if call.combine else 16])
        chosen = self.random.randrange(max(self.random.choices(recent[-4:], k=2)) or 1)
        passed = []

        def make_rival():
            self.clock.advance(milliseconds=1)
            step.rival, step.rival_began = rival, self.clock()
            self.log.append(f"    another connection: {rival.verb} {rival.details}")
            step.rival_reply = reply_of(rival.on_store, other)
            self.log.append(f"    which gave {step.rival_reply}")

        def at_point(point):
            passed.append(point)
            if step.rival and call.is_polled:
                again = reply_of(rival.on_store, other)
                require_equal(f"a poll at {len(passed)}, {point}", again, step.rival_reply)
            if len(passed) <= chosen or step.rival or not (kills or rival):
                return
            # A test's clock travels in the command, so by now a real server's would differ.
            if kills or not (rival.moves_clock_to and "round trip" in point):
                self.log.append(f"    {'killed' if kills else 'paused'} at {len(passed)}, {point}")
                self.counts["kills" if kills else "races"] += 1
                self.counts[f"{'killed' if kills else 'raced'} {call.verb}"] += 1
                self.counts["at round trips"] += "round trip" in point
                own.kill() if kills else make_rival()

        with suppress(Killed), own.watched(at_point):
            step.reply = reply_of(call.on_store, own)
            self.log.append(f"    gave {step.reply}")
            recent.append(len(passed))
        if own.is_dead:
            step.is_killed = True
            own.close()
            self._connections[0] = self._connect()
            if rival:
                make_rival()
            self.clock.advance(seconds=call.recovery_seconds)
            season_verbs.tidy_fully(self.observer)
        elif rival and not step.rival:
            self._judge(step)
            self.clock.advance(milliseconds=1)
            self._make(rival)
            return
        self._judge(step)

    # After each step

    def _judge(self, step):
        self._laws.note_replies(step)
        self._count(step)
        expected = defaultdict(list)
        is_wide = step.is_killed or any(it.combine or it.moves_clock_to for it in step.calls)
        for board in self._boards if is_wide else [step.call.board]:
            reading = self._reading(board)
            lingering = reading.lingering(self.models[board][0], self.clock())
            play = partial(
                outcomes.play, board=board, step=step, ended=self.clock(), lingering=lingering
            )
            ways = [way for it in self.models[board] for way in outcomes.every_way(it, play)]
            try:
                ways = self._keep(board, ways, partial(self._compare, step, reading))
            finally:
                self._laws.check_finals(board, step, reading.tops)
            expected["call"].append(ways[0][1].get("call"))
        if step.call.combine and not (step.is_killed or step.rival):
            require_equal("the reply", step.reply, step.call.combine(expected["call"]))
        self._check_erasures(look=any(call.erases for call in step.calls))
        if step.is_killed and self.random.random() < 0.5:
            self._settle()

    def _compare(self, step, reading, model, expected):
        for role, call, reply in (
            ("call", step.call, step.reply),
            ("rival", step.rival, step.rival_reply),
        ):
            if role in expected and (not call.combine or isinstance(reply, str)):
                require_equal(f"the reply to {call.verb}", reply, expected[role])
        reading.compare(model)

    def _keep(self, board, ways, compare):
        """Keep the models that agree with the store. Each way is a model and its replies."""
        kept, differences = [], []
        for model, replies in ways:
            try:
                compare(model, replies)
                kept.append((model, replies))
            except Mismatch as difference:
                differences.append(f"  - {difference}")
        if not kept:
            listed = "\n".join(dict.fromkeys(differences))
            raise AssertionError(f"{board} agrees with no way that this may have gone:\n{listed}")
        self.models[board] = outcomes.distinct([model for model, _ in kept])
        return kept

    def _reading(self, board):
        land = self.random.choice(plans.LANDS)
        return Reading(self.observer, self._boards[board], land, self.attempt_ids)

    def _check_erasures(self, *, look):
        models = [model for own in self.models.values() for model in own]
        self._had_both_bans |= any(it.own_bans & it.store_bans for it in models)
        self._laws.check_erasures(models, look=look)

    def _settle(self):
        """Run upkeep, and then hold the feed and `check` to the models."""
        call = season_verbs.tidy(None)
        call.verb, call.board = "tidy", next(iter(self._boards))
        self.log.append(f"{self.clock():%d %T.%f} upkeep, then the feeds and check")
        problems = self.observer.check().problems
        self._judge(Step(call, self.clock()))
        if self._had_both_bans and "check-with-both-bans" in self.without:
            problems = [it for it in problems if "bans" not in it]
        assert not problems, f"check found {problems}"
        for name, board in self._boards.items():
            if self.models[name][0].announce:
                events = self._laws.new_events(name, list(board.feed(1000)))
                self.log.append(f"    {name} has {[(it.type, it.period) for it in events]}")
                self.counts.update(event.type for event in events)
                reading = self._reading(name)

                def compare(model, _, reading=reading, events=events):
                    reading.compare_events(model, events)
                    reading.compare_winners(model)

                self._keep(name, [(model, None) for model in self.models[name]], compare)
        self._check_erasures(look=True)

    def _count(self, step):
        for call, reply in zip(step.calls, (step.reply, step.rival_reply), strict=False):
            self.counts[f"called {call.verb}"] += 1
            if call.verb in ("update", "reopen", "close"):
                self.settings_changed_at = self.clock()
            if call.claims and isinstance(reply, tuple):
                self.counts["claims replayed" if reply[1] else "prizes paid"] += 1
            if call.verb == "retry" and isinstance(reply, list):
                self.counts["scores replayed"] += reply[0].replayed

"""One run of the simulation, on an empty store. Its seed decides everything."""

from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import count
from random import Random
from unittest.mock import patch

import rankboard
from tests.simulation import (  # noqa: F401 - they register their verbs
    account_verbs,
    outcomes,
    plans,
    player_verbs,
    score_verbs,
    season_verbs,
    setting_back,
    trail_law,
)
from tests.simulation.comparison import reply_of
from tests.simulation.interception import LOCKED, Connection, Killed
from tests.simulation.merge_model import MergeModel
from tests.simulation.outcomes import Step
from tests.simulation.referee import Referee
from tests.simulation.verbs import VERBS, Draw
from tests.support.checks import unchanged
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
    def __init__(self, store, seed):
        """`store` is one of tests/support/stores.py."""
        self.store, self.seed = store, seed
        self.random, self.clock = Random(seed), FrozenClock(plans.START)
        # What was exercised.
        self.counts = Counter()
        self.log = []
        # By board, the models that agree with all that the store has shown.
        self.models = {}
        # For the verbs: numbers for submissions, each one's attempt, and the calls that had keys.
        self.serials, self.attempt_ids, self.keyed = count(1), {}, defaultdict(list)
        # The clock is not set back past a change of settings, or the timestamps that a merge takes.
        self.clock_floor = self.clock()
        # By board and verb, how many points each call has had, after a first guess.
        self._points = {}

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
                lines = [f"seed {self.seed}", *self.log]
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
            self.models[name] = [MergeModel(settings, self.clock())]
            self.counts["boards with stages"] += "stages" in settings
        # Periods from before a board was made are never announced, so no score is dated in one.
        self.clock.advance(days=4)
        self._referee = Referee(self, self._boards)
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
        if random.random() < 0.02:
            for call in setting_back.score_behind_a_final_period(self, board):
                call.board = board
                self._make(call)
            return
        call, draw = self._draw(board, VERBS)
        kinds = ["none", "kill", "race", "kill, then another call"]
        (kind,) = random.choices(kinds, [15, 42, 30, 13])
        if call.moves_clock_to:
            kind = "none"
        elif call.is_always_raced:
            kind = "race"
        rival = None
        if kind in kinds[2:]:
            rival, _ = self._draw(board, self._rivals_of(call), like=draw)
        self._make(call, rival, kills=kind.startswith("kill"))
        # Soon after an admin's act, or a later change would account for a false event.
        if random.random() < (0.3 if call.is_admin and draw.model.announce else 0.06):
            self._settle()

    def _draw(self, board, names, like=None):
        # A rival is drawn from few verbs, where even weights give the rare ones their turn.
        weights = [VERBS[it].weight if len(names) > 10 else 1 for it in names]
        while True:
            (name,) = self.random.choices(list(names), weights)
            draw = Draw(self, board, like)
            if call := VERBS[name].draw(draw):
                call.verb, call.board = name, board
                return call, draw

    def _rivals_of(self, call):
        likely = self.random.random() < 0.5 and VERBS[call.verb].likely_rivals
        return [it for it in call.rivals or likely or VERBS if it not in _NEVER_RIVALS]

    def _make(self, call, rival=None, *, kills=False):
        step, (own, other) = Step(call, self.clock()), self._connections
        self.log.append(f"{self.clock():%d %T.%f} {call.board}: {call.verb} {call.details}")
        recent = self._points.setdefault((call.board, call.verb), [60 if call.combine else 16])
        chosen = self.random.randrange(max(self.random.choices(recent[-4:], k=2)) or 1)
        passed, polled = [], set()

        def make_rival():
            self.clock.advance(milliseconds=1)
            step.rival, step.rival_began = rival, self.clock()
            self.log.append(f"    another connection: {rival.verb} {rival.details}")
            step.rival_reply = reply_of(rival.on_store, other)
            self.log.append(f"    which gave {step.rival_reply}")

        def at_point(point):
            passed.append(point)
            if point.endswith(LOCKED) and not kills:
                return
            if step.rival and call.is_polled:
                polled.add(str(reply_of(rival.on_store, other)))
                polled.add(str(step.rival_reply))
                # The restore's own upkeep may let the period expire.
                answers = polled - {"not_final", "period_not_found"}
                assert len(answers) < 2, f"polled again {point}, it gave {polled}"
            if len(passed) <= chosen or step.rival or not (kills or rival):
                return
            # A test's clock travels in the command, so by now a real server's would differ.
            if kills or not (rival.moves_clock_to and "round trip" in point):
                self.log.append(f"    {'killed' if kills else 'paused'} at {len(passed)}, {point}")
                self.counts["kills" if kills else "races"] += 1
                self.counts[f"{'killed' if kills else 'raced'} {call.verb}"] += 1
                self.counts["at round trips"] += "round trip" in point
                own.kill() if kills else make_rival()

        with (
            trail_law.holding(self, step),
            suppress(Killed),
            own.watched(at_point, under_locks=True),
        ):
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

    def _judge(self, step):
        self._count(step)
        self._referee.judge(step)
        if step.is_killed:
            # A read of the feed records whatever upkeep has missed, which must be nothing.
            with unchanged(self.store):
                for board in self._boards.values():
                    reply_of(board.feed)
            self._referee.compare_feeds()

    def _settle(self):
        self.log.append(f"{self.clock():%d %T.%f} upkeep, then the feeds and check")
        self._referee.settle()

    def _count(self, step):
        for call, reply in zip(step.calls, (step.reply, step.rival_reply), strict=False):
            self.counts[f"called {call.verb}"] += 1
            if call.verb in ("update", "reopen", "close", "merge"):
                self.clock_floor = self.clock()
            if call.claims and isinstance(reply, tuple):
                self.counts["claims replayed" if reply[1] else "prizes paid"] += 1
            if call.merges and isinstance(reply, int):
                self.counts["boards merged"] += reply
            if call.merges and reply == "not_final":
                self.counts["merges put off"] += 1
            if reply in ("no_attempts_left", "board_full", "not_a_member"):
                self.counts[reply] += 1
            if call.verb == "retry" and isinstance(reply, list):
                self.counts["scores replayed"] += reply[0].replayed

"""A random walk of a board with history, by the calls of machine.py and by verdicts.

A fault in history needs many steps on one player before it shows. Hypothesis spreads its steps
evenly and leaves some kinds out altogether, so here they are weighted, and the players are few.
"""

import io
from collections import Counter
from contextlib import suppress
from functools import partial

import rankboard
from rankboard import Attempt, AttemptFolded, files
from tests.support.agreement import as_rows, where
from tests.support.almanac import TICK
from tests.support.checks import pages, tidy_fully
from tests.support.law import Refused
from tests.support.machine import EDGES, PLAYERS, SECONDS_AWAY, STARTS, VALUES, WAITS, Machine

FEW = PLAYERS[:3]
WEIGHTS = {
    "a_score": 24,
    "a_list": 5,
    "a_retry": 3,
    "a_verdict": 26,
    "an_edit": 7,
    "a_removal": 4,
    "a_move": 2,
    "a_ban": 2,
    "an_erasure": 1,
    "a_wait": 8,
    "a_reset": 2,
    "a_switch": 3,
    "new_limits": 4,
    "a_new_schedule": 2,
    "a_restore": 2,
}


class Walk(Machine):
    weights = WEIGHTS

    def __init__(self, store, run, face):
        super().__init__(store, run, face)
        self.url = store.url
        # For each attempt's number in the reference, its player and its id.
        self.ids = {}
        # What came of the verdicts, to show that the walk gets somewhere.
        self.verdicts = Counter()

    def walk(self, steps, has_seen_enough=lambda: True):
        """Takes that many steps, and if it has not seen enough, up to three times as many more."""
        random = self.random
        self.set_out()
        self.update(history=True, history_days=random.choice([None, 1]))
        for left in range(steps - 1, -3 * steps, -1):
            player = random.choices(FEW, [6, 2, 1])[0]
            (step,) = random.choices(list(self.weights), list(self.weights.values()))
            print(self.clock(), step, player)  # pytest shows these if the walk fails
            getattr(self, step)(player)
            rankings = self.check_rankings()
            self.check_step(player, rankings)
            # Not every time, since `check` tidies, and what is overdue must make no difference.
            if left % 8 == 0:
                self.check_reads(rankings)
                self.check_soundness(rankings)
                if left <= 0 and has_seen_enough():
                    break

    def set_out(self):
        self.create(0, self.random.choice(STARTS))

    # Arguments, in the form that Hypothesis would draw them

    def maybe(self, chance):
        return self.random.random() < chance

    def any_score(self):
        random = self.random
        return [random.choice(EDGES if self.maybe(0.1) else range(-2, 4)) for _ in range(3)]

    def any_patch(self):
        return {self.random.choice(["land", "guild"]): self.random.choice(VALUES)}

    def any_period(self):
        return (self.random.randrange(3), self.random.randrange(2)) if self.maybe(0.4) else None

    def any_wait(self):
        return self.random.choice([*WAITS, 30_000, 86_400])

    def any_grace(self):
        return self.random.choice([0, 60, 90_000])

    def any_item(self, player):
        optional = {
            "at": self.random.choice(SECONDS_AWAY),
            "name": self.random.choice(["Ana", "Bø"]),
            "metadata": {"run": self.random.randrange(1000)},
            "segments": self.any_patch(),
        }
        given = {name: value for name, value in optional.items() if self.maybe(0.4)}
        held = {"hold": True} if self.maybe(0.12) else {}
        return {"player": player, "score": self.any_score(), **given, **held}

    # Steps

    def send(self, items, backfill=False, key=None):
        first = self.model.data.attempts + 1
        for n, result in enumerate(super().send(items, backfill, key)):
            if result.attempt:
                self.ids[first + n] = items[n]["player"], result.attempt

    def a_score(self, player):
        condition = self.random.choice(["held", "wrong", *[None] * 12])
        self.submit(self.any_item(player), condition, backfill=self.maybe(0.2))

    def a_list(self, player):
        others = self.random.choices(PLAYERS[:5], k=self.random.randint(1, 3))
        self.submit_a_list([(self.any_item(each), None) for each in (player, *others)], keyed=True)

    def a_retry(self, _):
        if self.sent:
            self.retry()

    def a_verdict(self, player):
        model, random = self.model, self.random
        waiting = [event.number for event in model.pending()]
        visible = [event.number for event in model.attempts(player)]
        pools = list(filter(None, [waiting, visible, visible, visible[-3:], list(self.ids)]))
        if pools:
            number = random.choice(random.choice(pools))
            for state in random.choices(["accepted", "void"], [2, 3], k=random.randint(1, 2)):
                self.judge(number, state)
                self.check_rankings()

    def judge(self, number, state):
        player, attempt = self.ids[number]
        verb = self.board.void if state == "void" else self.board.accept
        why = {"reason": self.random.choice([None, "why", "ø"])} if state == "void" else {}
        if self.model.is_lapsed_as(player, number, state):
            with suppress(AttemptFolded):  # a repeat is answered until the job has folded it
                assert verb(attempt, **why).state == state
            return
        answers = self.both(
            lambda: self.model.judge(player, number, state, **why), lambda: verb(attempt, **why)
        )
        self.verdicts[state if answers else "refused"] += 1
        if answers:
            assert answers[1] == self.as_attempt(answers[0])

    def an_edit(self, player):
        """Sometimes to the score that they hold, which changes nothing until a verdict does."""
        model, score = self.model, self.any_score()
        held = model.data.entries.get(model.current()[0], {}).get(player)
        if held and self.maybe(0.2):
            score = [int(part / unit) for part, unit in zip(held.score, model.units, strict=True)]
        self.edit(player, self.any_patch() if self.maybe(0.2) else {}, score, self.any_period())
        self.pass_any_stamp()

    def a_removal(self, player):
        self.remove(player, self.any_period())
        self.pass_any_stamp()

    def pass_any_stamp(self):
        """With history off, whether that took a stamp depends on what has been folded so far."""
        if not self.model.history:
            self.clock.set(self.model.next_stamp() + TICK)

    def a_move(self, player):
        self.join(player, None, self.any_patch())

    def a_ban(self, player):
        if self.model.banned:
            lifted = min(self.model.banned)
            assert self.board.unban(lifted) == self.model.set_ban(lifted, False)
        else:
            self.ban(player)

    def an_erasure(self, player):
        self.erase(player)

    def a_wait(self, _):
        self.wait(self.any_wait())
        if self.maybe(0.5):
            tidy_fully(self.boards)

    def a_reset(self, _):
        if self.model.kinds != ["all-time"]:
            self.wait_for_a_reset(self.maybe(0.5), self.maybe(0.5))

    def a_switch(self, player):
        """Off for a few steps, unless that is refused because something is left pending."""
        for event in self.model.pending(banned_too=True) if self.maybe(0.8) else ():
            self.judge(event.number, self.random.choice(["accepted", "void"]))
        for _ in range(self.random.choice([0, 0, 3])):  # a log may then run out in several folds
            self.wait(30_000 + self.random.choice([0, 86_400]))
            tidy_fully(self.boards)
        self.update(history=False, review_top=None)
        self.check_rankings()
        steps = [self.a_score, self.an_edit, self.a_removal, self.a_wait]
        steps += [self.a_retry, self.a_verdict]
        for step in self.random.choices(steps, [3, 3, 1, 1, 1, 1], k=self.random.randint(1, 3)):
            step(player)
            self.check_rankings()
        self.update(history=True)

    def new_limits(self, _):
        self.fold()
        days, top = self.random.choice([None, 1, 1, 2]), self.random.choice([None, None, 1, 2, 3])
        self.update(history_days=days, review_top=top)

    def a_new_schedule(self, _):
        model, grace, retain = self.model, self.any_grace(), self.random.choice([None, 0, 1, 3])
        self.fold()
        self.change_settings(grace, retain, close=self.maybe(0.3))
        if model.closed:
            self.check_rankings()
            self.a_verdict(FEW[0])
            self.fold()
            self.reopen()

    def a_restore(self, _):
        with rankboard.connect(self.url, clock=self.clock) as direct:
            files.backup(direct, file := io.BytesIO())
            files.restore(direct, io.BytesIO(file.getvalue()), existing="replace")

    def update(self, **changes):
        def on_model():
            if changes.get("history") is False and self.model.pending(banned_too=True):
                raise Refused("settings_conflict")
            vars(self.model).update(changes)

        self.both(on_model, lambda: self.board.update(**changes))

    def fold(self):
        """Any change of settings makes the hourly job due, so that what is folded is known."""
        self.board.update(title=str(self.random.random()))
        tidy_fully(self.boards)
        self.model.fold()

    # After every step

    def check_step(self, player, rankings):
        self.check_listings(player)
        if self.segments:
            self.check_a_segment()

    def check_listings(self, player):
        board, model, size = self.board, self.model, self.random.choice([2, 5, 50])
        for listing, events in [
            (partial(board.history, player), reversed(model.attempts(player))),
            (board.pending, model.pending()),
        ]:
            found = pages(listing, size=size)
            assert [each for page in found for each in page] == list(map(self.as_attempt, events))
            assert {len(page) for page in found[:-1]} <= {size}

    def check_a_segment(self):
        period = self.random.choice(list(self.model.data.entries) or self.model.current())
        segment = self.random.choice(self.segments), self.random.choice(VALUES[:-1])
        top = self.board.top(1000, **where(period, segment))
        assert as_rows(top) == self.model.ranking(period, segment)

    def as_attempt(self, event):
        (player, attempt), score = self.ids[event.number], self.model.shown(event.score)
        return Attempt(attempt, player, score, event.at, event.kind, event.metadata, event.reason)

"""After each step: keeps the models that agree with the store, and holds it to the laws."""

from functools import partial
from itertools import product

from tests.simulation import outcomes, plans
from tests.simulation.comparison import Mismatch, Reading, require_equal
from tests.simulation.laws import Laws
from tests.simulation.outcomes import Step
from tests.simulation.verbs import Call


class Referee:
    def __init__(self, run, boards):
        """`boards` are by name, on a connection that is never killed."""
        self._run, self._boards, self._models = run, boards, run.models
        self._laws = Laws(run.store)

    def judge(self, step):
        self._laws.note_replies(step)
        replies = []
        is_wide = step.is_killed or any(it.combine or it.moves_clock_to for it in step.calls)
        for board in self._boards if is_wide else [step.call.board]:
            reading = self._reading(board)
            lingering = reading.lingering(self._models[board][0], self._run.clock())
            play = partial(
                outcomes.play, board=board, step=step, ended=self._run.clock(), lingering=lingering
            )
            ways = [way for it in self._models[board] for way in outcomes.every_way(it, play)]
            try:
                ways = self._keep(board, reading, ways, partial(self._compare, step, reading))
            finally:
                self._laws.check_totals(self._boards[board].settings, reading.tops, reading.stages)
                self._laws.check_finals(board, step, reading.tops, reading.stages)
            replies.append([expected.get("call") for _, expected in ways])
        if step.call.combine and not (step.is_killed or step.rival):
            # No read shows whether a killed erasure reached a banned player with no profile.
            possible = list(map(step.call.combine, product(*replies)))
            assert step.reply in possible, f"the reply is {step.reply}, not among {possible}"
        self._check_erasures(look=any(call.erases or call.merges for call in step.calls))

    def _compare(self, step, reading, model, expected):
        for role, call, reply in (
            ("call", step.call, step.reply),
            ("rival", step.rival, step.rival_reply),
        ):
            # A board that has just appeared pays nobody until it has been held to the store's bans.
            if step.call.is_polled and reply == "not_final":
                continue
            # A merge that one board puts off goes ahead on the other.
            if call and call.merges and reply == "not_final":
                continue
            # Fixing cut-offs changes a board, and a restore leaves one alone that has changed.
            if step.call.is_polled and step.rival and reply == "conflict":
                continue
            if role in expected and (not call.combine or isinstance(reply, str)):
                require_equal(f"the reply to {call.verb}", reply, expected[role])
        reading.compare(model)

    def _keep(self, board, reading, ways, compare):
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
        for model, _ in kept:
            reading.tell_of_fixed_cutoffs(model)
        self._models[board] = outcomes.distinct([model for model, _ in kept])
        return kept

    def _reading(self, board):
        land = self._run.random.choice(plans.LANDS)
        return Reading(self._run.observer, self._boards[board], land, self._run.attempt_ids)

    def _check_erasures(self, *, look):
        models = [model for own in self._models.values() for model in own]
        self._laws.check_erasures(models, look=look)

    def settle(self):
        """Run upkeep, and then hold the feed and `check` to the models."""
        upkeep = Call("", on_store=None, combine=lambda replies: None)
        problems = self._run.observer.check().problems
        self.judge(Step(upkeep, self._run.clock()))
        assert not problems, f"check found {problems}"
        self.compare_feeds()
        self._check_erasures(look=True)

    def compare_feeds(self):
        """Only just after upkeep has run."""
        for name, board in self._boards.items():
            if self._models[name][0].announce:
                events = self._laws.new_events(name, list(board.feed(1000)))
                self._run.log.append(f"    {name} has {[(it.type, it.period) for it in events]}")
                self._run.counts.update(event.type for event in events)
                reading = self._reading(name)

                def compare(model, _, reading=reading, events=events):
                    reading.compare_events(model, events)
                    reading.compare_winners(model)

                self._keep(name, reading, [(model, None) for model in self._models[name]], compare)

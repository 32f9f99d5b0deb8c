"""The ways in which a step may have ended on one board, each as a model."""

from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime

from tests.simulation.board_model import serial_of
from tests.simulation.verbs import Call
from tests.support.almanac import Period
from tests.support.law import Event


@dataclass
class Step:
    """What was done to the store."""

    call: Call
    began: datetime
    is_killed: bool = False
    # Another connection's call: in the middle of this one, or after its kill and before upkeep.
    rival: Call | None = None
    rival_began: datetime | None = None
    # The replies, each a value or the code of an error. A killed call has none.
    reply: object = None
    rival_reply: object = None

    @property
    def calls(self):
        return [self.call, self.rival] if self.rival else [self.call]


def every_way(model, play):
    """Each model that `play` can leave, with its result, for every set of answers to `choose`."""
    untried = [[]]
    while untried:
        script, made = untried.pop(), []

        def choose(options, script=script, made=made):
            if len(made) < len(script):
                made.append(script[len(made)])
            else:
                untried.extend([*made, other] for other in range(1, len(options)))
                made.append(0)
            return options[made[-1]]

        twin = model.copy()
        twin.choose = choose
        yield twin, play(twin)


def play(model, board, step, ended, lingering):
    """Take a model through a step. Gives the replies that it expects, by "call" and "rival".

    `lingering` is which periods the store kept once the step had `ended`.
    """
    call, rival, replies = step.call, step.rival, {}

    def make(role, made):
        if made.combine or made.board == board:
            replies[role] = model.apply(made.on_model)
        elif made.moves_clock_to:
            model.pass_to(made.moves_clock_to)

    def maybe_let_periods_go():
        known = model.lingering
        later = {kind: start for kind, start in lingering.items() if start > known.get(kind, start)}
        if later and model.choose([False, True]):
            model.apply(lambda _: known.update(later))

    model.pass_to(step.began)
    maybe_let_periods_go()
    earlier = model.copy() if rival and rival.is_resumed and call.is_resumed else None
    is_here = call.combine or call.board == board
    is_disturbed = is_here and (step.is_killed or rival)
    moments = ["first"]
    if is_disturbed:
        moments += ["after the rival"] * bool(rival)
        moments += ["never"] * step.is_killed + ["in upkeep"] * (step.is_killed and call.is_resumed)
    moment = model.choose(moments)

    if moment == "first":
        make("call", call)
    elif call.first_part and model.choose([True, False]):
        model.apply(call.first_part)
    if rival:
        model.pass_to(step.rival_began)
        make("rival", rival)
    if moment == "after the rival":
        maybe_let_periods_go()
        if not (rival.moves_clock_to or step.is_killed):
            # It may have read the clock before it was paused.
            model.clock.set(model.choose([step.rival_began, step.began]))
        make("call", call)
    model.pass_to(ended)
    if moment == "in upkeep":
        make("call", call)
    if earlier:
        model.excuse_what_was_undone(earlier)
    if step.is_killed:
        replies.pop("call", None)
    model.apply(lambda _: model.lingering.update(lingering))
    model.end_step()
    return replies


def distinct(models):
    """Without those that no later call could tell from another."""
    if len(models) == 1:
        return models
    return list({_fingerprint(model): model for model in reversed(models)}.values())


def _fingerprint(model):
    """Two calls that race are a millisecond apart, and of that only their order can matter."""
    events = [event for own in model.data.events.values() for event in own if event.metadata]
    order = [serial_of(event) for event in sorted(events, key=lambda it: (it.at, serial_of(it)))]
    # A merge shows in which order two players' attempts and edits arrived.
    logged = (
        (it.arrived or it.logged, who)
        for who, own in model.data.events.items()
        for it in own
        if it.arrived or it.logged
    )
    arrivals = [who for _, who in sorted(logged)]
    excused = {
        serial_of(it): model.excused[it.number] for it in events if it.number in model.excused
    }
    state = vars(model) | {"excused": excused, "clock": None, "choose": None}
    return _coarse([state, order, arrivals, model.data.stamp.microsecond // 1000])


def _coarse(value):
    match value:
        case Period():
            return value.id
        case Event():
            return _coarse(tuple(value._replace(number=None)))
        case datetime():
            return value.replace(microsecond=0)
        case dict():
            return frozenset(map(_coarse, value.items()))
        case set() | frozenset():
            return frozenset(map(_coarse, value))
        case list() | tuple():
            return tuple(map(_coarse, value))
        case _ if is_dataclass(value):
            return _coarse([getattr(value, field.name) for field in fields(value)])
    return value

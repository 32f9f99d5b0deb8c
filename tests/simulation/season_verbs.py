"""Prizes, settings, time, upkeep, and moves between stores."""

import io
from datetime import timedelta

import rankboard
from rankboard import files
from tests.simulation import plans
from tests.simulation.verbs import Call, verb

HALF_A_SECOND = timedelta(milliseconds=500)


def _nothing(replies):
    return None


def _paying_period(draw):
    model = draw.model
    payable = [period for period in model.data.entries if model.has_winners(period)]
    if draw.maybe(0.5):
        payable = [it for it in payable if not model.ending(it).has_cutoffs] or payable
    if payable and draw.period not in payable and draw.maybe(0.8):
        draw.period = draw.random.choice(payable[-3:])
        draw.player = model.ranking(draw.period)[0].player
    return draw.period


def read_winners(board, period):
    """Winners in groups are listed group by group, so those are put in order of id."""
    page = board.winners(period=period.id)
    found = [(it.player, it.prize, it.claimed) for it in page]
    return sorted(found) if any(it.per for it in page.prizes) else found


@verb(4)
def winners(draw):
    return asking_for_winners(draw, _paying_period(draw))


def asking_for_winners(draw, period):
    return Call(
        period.id,
        lambda connection: read_winners(connection[draw.board], period),
        lambda model: model.winners(period),
        first_part=lambda model: model.fix(period),
    )


@verb(10, ("erase", "erase", "claim", "ban", "reopen"))
def claim(draw):
    period, player = _paying_period(draw), draw.player
    key = draw.random.choice([None, "first", "first", "second"])

    def on_store(connection):
        prize = connection[draw.board].claim(player, period=period.id, idempotency_key=key)
        return prize.prize, prize.replayed

    # Few claims are paid, and left to chance an erasure would hardly ever meet one of those.
    may_pay = draw.model.has_winners(period) and (period, player) not in draw.model.claims
    meets_erasure = may_pay and draw.maybe(0.35)
    return Call(
        f"{player} {period.id} key={key}",
        on_store,
        lambda model: model.claim(player, period, key),
        first_part=lambda model: model.fix(period),
        claims=(period.id, player),
        rivals=("erase",) if meets_erasure else None,
        is_always_raced=meets_erasure,
    )


@verb(2)
def feed(draw):
    """The events themselves are compared once upkeep has run."""

    def on_store(connection):
        connection[draw.board].feed()

    return Call("", on_store) if draw.model.announce else None


def _updating(draw, changes):
    def on_store(connection):
        connection[draw.board].update(**changes)

    return Call(str(changes), on_store, lambda model: model.update(changes), is_admin=True)


@verb(8)
def update(draw):
    return _updating(draw, plans.draw_change(draw.random, draw.model))


@verb(2, ("score", "reset"))
def close(draw):
    def on_store(connection):
        connection[draw.board].close()

    return Call("", on_store, lambda model: model.close())


@verb(7)
def reopen(draw):
    return _updating(draw, {"closes_at": None}) if draw.model.closed else None


def moving_the_clock(draw, instant):
    return Call(
        f"to {instant}",
        lambda connection: draw.run.clock.set(instant),
        lambda model: model.clock.set(instant),
        moves_clock_to=instant,
    )


@verb(2)
def wait(draw):
    return moving_the_clock(draw, draw.now + timedelta(seconds=draw.random.choice([700, 30_000])))


@verb(7)
def reset(draw):
    """To just after a reset or the end of its grace, or to a few steps before."""
    model = draw.model
    ends = [period.end for period in model.current() if period.end]
    if not ends:
        return None
    final_at, ending = model.next_final()
    instant = draw.random.choice([min(ends), final_at]) + HALF_A_SECOND
    instant -= timedelta(seconds=draw.random.choice([0, 0, 0, 3]))
    if instant <= draw.now + HALF_A_SECOND:
        return None
    if draw.maybe(0.6):
        return moving_the_clock(draw, instant)

    # Someone pays at once, so that a call which was paused before the reset cannot land unseen.
    def on_store(connection):
        draw.run.clock.set(instant)
        return read_winners(connection[draw.board], ending)

    def on_model(model):
        model.pass_to(instant)
        return model.winners(ending)

    details = f"to {instant}, and the winners of {ending.id}"
    return Call(details, on_store, on_model, moves_clock_to=instant)


@verb(2)
def clock_back(draw):
    """Across no reset, end of grace, close, merge or change of settings. See setting_back.py."""
    instant = draw.now - timedelta(seconds=draw.random.choice([2, 5, 60]), milliseconds=10)
    if instant < draw.run.clock_floor:
        return None
    for model, *_ in draw.run.models.values():
        for kind in model.kinds:
            for shift in timedelta(), model.grace:
                if model.period(kind, instant - shift) != model.period(kind, draw.now - shift):
                    return None
    return moving_the_clock(draw, instant)


def tidy_fully(boards):
    for _ in range(2_000):
        if not boards.tidy():
            return
    raise AssertionError("upkeep never comes to an end")


@verb(4, ("reset", "backfill", "update", "accept"))
def tidy(draw):
    return Call("", lambda connection: tidy_fully(connection.boards), combine=_nothing)


@verb(1)
def check(draw):
    """Its findings are judged after upkeep, since beside half a call it may rightly have some."""

    def on_store(connection):
        connection.boards.check()

    return Call("", on_store, combine=_nothing)


@verb(1)
def backup(draw):
    def on_store(connection):
        files.backup(connection.boards, io.BytesIO())

    return Call("", on_store, combine=_nothing, recovery_seconds=3_700)


def _replacing(on_store):
    """Every board is replaced by what it holds already, so the models stay as they are."""
    # Only a read races it, since a write would rightly be lost.
    return Call(
        "", on_store, combine=_nothing, rivals=("winners",), is_polled=True, recovery_seconds=3_700
    )


@verb(10)
def restore(draw):
    if not draw.model.store_bans and draw.maybe(0.8):
        return None
    files.backup(draw.run.observer, file := io.BytesIO())

    def on_store(connection):
        files.restore(connection.boards, io.BytesIO(file.getvalue()), existing="replace")

    return _replacing(on_store)


@verb(1)
def copy(draw):
    """To another store, and back."""

    def on_store(connection):
        with rankboard.connect(":memory:", clock=draw.run.clock) as other:
            files.copy(draw.run.observer, other)
            files.copy(other, connection.boards, existing="replace")

    return _replacing(on_store)

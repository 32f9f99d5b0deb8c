"""Scores, retries, and what an admin does to them."""

from datetime import timedelta

from tests.simulation.board_model import Scored, serial_of
from tests.simulation.plans import LANDS, PLAYERS
from tests.simulation.verbs import Call, verb
from tests.support.almanac import TICK
from tests.support.law import Refused

_SECONDS_AGO = [3, 400, 30_000, 90_000, 180_000, 270_000]


def any_item(draw, player):
    serial = next(draw.run.serials)
    item = {"player": player, "score": draw.random.randint(1, 9), "metadata": {"serial": serial}}
    if draw.stage:
        item["stage"] = draw.stage if draw.maybe(0.5) else draw.any_stage()
    if draw.maybe(0.2):
        item["name"] = f"Name {serial}"
    if draw.maybe(0.35):
        item["segments"] = {"land": draw.random.choice(LANDS)}
    return item


def _dated(draw, item):
    # Off the instants at which calls are made, and apart from any other date.
    apart = timedelta(milliseconds=100 + item["metadata"]["serial"] % 300)
    return item | {"at": draw.now - timedelta(seconds=draw.random.choice(_SECONDS_AGO)) - apart}


def sending(draw, items, *, backfill=False, period=None):
    """The call that sends these. If it has a key, `retry` may later make the same call again."""
    board, run = draw.board, draw.run
    key = f"key-{next(run.serials)}" if draw.maybe(0.5) else None

    def on_store(connection):
        named = [item | {"period": period.id} for item in items] if period else items
        results = connection[board].submit_many(named, backfill=backfill, idempotency_key=key)
        return [
            Scored(it.outcome, it.replayed, it.previous and (it.previous.score, it.previous.rank))
            for it in results
        ]

    def on_model(model):
        sent = [item | {"score": (item["score"],)} for item in items]
        if period and key not in model.receipts:
            if not (model.closed or model.takes_scores(period)):
                raise Refused("period_closed")
            if period.end and period.end <= model.clock():
                sent = [item | {"at": period.end - TICK} for item in sent]
        return model.send(sent, backfill, key)

    details = f"{items} key={key} period={period and period.id}"
    call = Call(details, on_store, on_model, is_admin=backfill)
    if key:
        run.keyed[board].append((draw.now, call))
    return call


@verb(16, ("close", "reset", "retry", "ban_everywhere", "erase", "update"))
def score(draw):
    item = any_item(draw, draw.player)
    if draw.model.history and draw.maybe(0.1):
        item["hold"] = True
    return sending(draw, [_dated(draw, item) if draw.maybe(0.2) else item])


@verb(8)
def score_list(draw):
    able = [player for player in PLAYERS if player not in draw.model.banned or draw.maybe(0.1)]
    players = draw.random.choices(able or PLAYERS, k=draw.random.randint(2, 4))
    return sending(draw, [any_item(draw, player) for player in players])


@verb(4)
def score_dead_heat(draw):
    players = draw.random.sample(PLAYERS, draw.random.randint(2, 4))
    items = [any_item(draw, player) for player in players]
    good = 5 - draw.model.signs[0] * draw.random.randint(2, 4)
    alike = {"score": good, "at": _dated(draw, items[0])["at"]}
    return sending(draw, [item | alike for item in items], backfill=draw.maybe(0.7))


@verb(3)
def score_in_period(draw):
    return sending(draw, [any_item(draw, draw.player)], period=draw.period)


@verb(7, ("winners", "tidy", "update", "retry"))
def backfill(draw):
    item, period = _dated(draw, any_item(draw, draw.player)), draw.period
    held = draw.model.data.entries.get(period, {}).get(draw.player)
    if held and period.end and period.end < draw.now and draw.maybe(0.7):
        # Into an entry that they have, with its own land, so that it may well change nothing.
        item |= {"at": period.end - timedelta(hours=1, seconds=item["metadata"]["serial"])}
        item |= {"segments": {"land": held.segments["land"]}} if "land" in held.segments else {}
    return sending(draw, [item], backfill=True)


@verb(6)
def retry(draw):
    recent = [
        call for at, call in draw.run.keyed[draw.board] if draw.now - at < timedelta(hours=20)
    ]
    if not recent:
        return None
    first = draw.random.choice([*recent[-4:], recent[-1]])
    # No reset, which could outlast the key.
    rivals = ("retry", "score", "close", "erase", "ban", "ban_everywhere", "tidy")
    return Call(
        first.details, first.on_store, first.on_model, is_admin=first.is_admin, rivals=rivals
    )


def _named_period(draw):
    return draw.period if draw.model.kept(draw.period) and draw.maybe(0.6) else None


@verb(4)
def edit(draw):
    player, period, score = draw.player, _named_period(draw), draw.random.randint(1, 9)
    patch = {"land": draw.random.choice(LANDS)} if draw.maybe(0.3) else {}
    named, stage = period and period.id, draw.stage

    def on_store(connection):
        connection[draw.board].edit(player, score=score, segments=patch, period=named, stage=stage)

    def on_model(model):
        model.require_readable(period)
        model.require_editable(player)
        model.edit(player, None, patch, (score,), period, stage)

    return Call(f"{player} {score} {patch} {named} {stage}", on_store, on_model, is_admin=True)


@verb(3)
def remove(draw):
    player, period = draw.player, _named_period(draw)
    named, stage = period and period.id, draw.stage if draw.stage and draw.maybe(0.6) else None

    def on_model(model):
        model.require_readable(period)
        return model.remove(player, period, stage)

    return Call(
        f"{player} {named} {stage}",
        lambda connection: connection[draw.board].remove(player, period=named, stage=stage),
        on_model,
        is_admin=True,
    )


def _verdict(draw, state, usual_states):
    model = draw.model
    attempts = [(player, it) for player in PLAYERS for it in model.attempts(player)]
    likely = [(player, it) for player, it in attempts if it.kind in usual_states]
    likely = [(player, it) for player, it in likely if player == draw.player] or likely
    if not attempts:
        return None
    player, attempt = draw.random.choice(likely if likely and draw.maybe(0.8) else attempts)
    draw.player, serial = player, serial_of(attempt)
    attempt_id = draw.run.attempt_ids[serial]

    def on_store(connection):
        board = connection[draw.board]
        return (board.void if state == "void" else board.accept)(attempt_id).state

    return Call(
        f"{player} serial={serial}",
        on_store,
        lambda model: model.give_verdict(serial, state),
        is_admin=True,
    )


@verb(5, ("accept", "score", "claim"))
def void(draw):
    return _verdict(draw, "void", ["pending", "accepted"])


@verb(12, ("void", "ban", "erase", "winners", "remove"))
def accept(draw):
    return _verdict(draw, "accepted", ["pending"] if draw.model.pending() else ["void"])


@verb(3)
def void_pending(draw):
    period = draw.period
    if not (draw.model.history and draw.model.kept(period)):
        return None

    def on_store(connection):
        connection[draw.board].void_pending(period=period.id)

    def on_model(model):
        model.void_pending(period)

    def some(model):
        model.void_pending(period, model.choose(range(len(model.pending(banned_too=True)) + 1)))

    # It voids one attempt at a time, so a score that races it may or may not be among them.
    rivals = ("accept", "void", "winners", "claim", "erase", "close", "feed", "tidy")
    return Call(period.id, on_store, on_model, is_admin=True, first_part=some, rivals=rivals)

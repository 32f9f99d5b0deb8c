"""Joins, names, bans and erasure."""

from tests.simulation.plans import LANDS
from tests.simulation.verbs import Call, verb


def _any_name(draw):
    return f"Name {next(draw.run.serials)}"


@verb(4, ("join", "score"))
def join(draw):
    player, name, patch = draw.player, _any_name(draw), {"land": draw.random.choice(LANDS)}
    leagues = draw.model.leagues
    tier = draw.random.choice(leagues["tiers"]) if leagues and draw.maybe(0.6) else None

    def on_store(connection):
        connection[draw.board].join(player, name=name, segments=patch, tier=tier)

    return Call(
        f"{player} {name} {patch} {tier}",
        on_store,
        lambda model: model.join(player, name, patch, tier),
    )


@verb(1)
def lock(draw):
    player, name, is_locked = draw.player, _any_name(draw), draw.maybe(0.7)
    if player in draw.model.banned:
        return None

    def on_store(connection):
        connection[draw.board].edit(player, name=name, lock=is_locked)

    def on_model(model):
        model.require_editable(player)
        model.rename(player, name, is_locked)

    return Call(f"{player} {name} {is_locked}", on_store, on_model)


@verb(2)
def rename(draw):
    player, name = draw.player, _any_name(draw)
    is_locked = draw.maybe(0.5)
    return Call(
        f"{player} {name} lock={is_locked}",
        lambda connection: connection.boards.rename(player, name, lock=is_locked),
        lambda model: model.rename_everywhere(player, name, is_locked),
        combine=sum,
        first_part=lambda model: model.lock_everywhere(player, is_locked and name),
    )


def _banning(draw, *, banned, everywhere):
    bans = draw.model.store_bans if everywhere else draw.model.own_bans
    player = draw.player
    if not banned and bans and player not in bans:
        player = draw.random.choice(sorted(bans))
    if banned and len(draw.model.banned) > 1 and player not in draw.model.banned:
        return None

    def on_store(connection):
        target = connection.boards if everywhere else connection[draw.board]
        return target.ban(player) if banned else target.unban(player)

    return Call(
        player,
        on_store,
        lambda model: model.ban(player, banned, everywhere=everywhere),
        combine=all if everywhere else None,
        is_admin=True,
        is_resumed=True,
    )


@verb(3, ("unban", "accept", "score", "ban_everywhere"))
def ban(draw):
    return _banning(draw, banned=True, everywhere=False)


@verb(4)
def unban(draw):
    return _banning(draw, banned=False, everywhere=False)


@verb(3, ("score", "unban_everywhere", "ban", "winners"))
def ban_everywhere(draw):
    return _banning(draw, banned=True, everywhere=True)


@verb(3)
def unban_everywhere(draw):
    return _banning(draw, banned=False, everywhere=True)


@verb(3, ("claim", "score", "accept"))
def erase(draw):
    player = draw.player

    def on_store(connection):
        connection.boards.erase(player)

    def on_model(model):
        model.erase(player)

    def first_part(model):
        model.lock_everywhere(player, None)
        model.secure_in_part(player)

    return Call(
        player,
        on_store,
        on_model,
        combine=lambda replies: None,
        is_admin=True,
        first_part=first_part,
        is_resumed=True,
        erases=player,
    )

"""Granting attempts, and merging and exporting a player."""

from tests.simulation.plans import PLAYERS
from tests.simulation.verbs import Call, verb
from tests.support.accounts import merge_by_token

# Prizes are left out, since a board rightly pays none in the middle of a merge.
_AMID_MERGES = ("tidy", "check", "backup", "feed", "export", "void", "accept", "ban", "edit")


@verb(3, ("score", "retry", "merge"))
def grant(draw):
    if not draw.model.max_attempts and draw.maybe(0.9):
        return None
    player, stage, n = draw.player, draw.stage or None, draw.random.randint(1, 2)
    key = f"key-{next(draw.run.serials)}"

    def on_store(connection):
        return connection[draw.board].grant_attempts(player, n, stage=stage, idempotency_key=key)

    call = Call(f"{player} {n} {stage} {key}", on_store, lambda it: it.grant(player, stage, n, key))
    draw.run.keyed[draw.board].append((draw.now, call))
    return call


@verb(9)
def merge(draw):
    other = draw.random.choice([it for it in PLAYERS if it != draw.player])
    old, new = draw.random.sample([draw.player, other], 2)
    by_token = draw.maybe(0.3)
    # Bans spread by merging, and would soon leave nobody to play.
    if old in draw.model.banned and len(draw.model.banned) > 1:
        return None

    def on_store(connection):
        boards = connection.boards
        return merge_by_token(boards, old, new) if by_token else boards.merge(old, new)

    return Call(
        f"{old} into {new} by_token={by_token}",
        on_store,
        lambda model: model.merge(old, new, by_token),
        combine=lambda replies: "not_final" if "not_final" in replies else sum(replies),
        is_admin=True,
        first_part=lambda model: model.merge_in_part(old, new),
        is_resumed=True,
        # A token's merge judges the players' held scores a step before their entries.
        rivals=_AMID_MERGES + ("score",) * 3 * (not by_token),
        merges=(old, new),
    )


@verb(2)
def export(draw):
    """Of its entries, only the current are compared, since others may await upkeep."""
    player, models = draw.player, draw.run.models
    current = {period.id for own in models.values() for period in own[0].current()}

    def on_store(connection):
        found = {board: (set(), set()) for board in models}
        for it in connection.boards.export_player(player):
            if it["type"] == "entry" and it["period"] in current:
                found[it["board"]][0].add((it["period"], it.get("stage"), it["score"]))
            elif it.get("state") == "pending":
                found[it["board"]][1].add(it["metadata"]["serial"])
        return tuple(found.values())

    return Call(player, on_store, lambda model: model.exported(player, current), combine=tuple)

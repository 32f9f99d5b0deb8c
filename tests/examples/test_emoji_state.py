"""An emoji game is all in its store: processes share it, race for it and die in it."""

import asyncio
import time

import httpx
import pytest

import rankboard
from examples.emoji.game import KEPT_SECONDS, PALETTE, Game, NoSuchGame
from tests.examples.support import Seat, dying_at_the_close, example, leaderboard, standings, start
from tests.support.processes import in_threads

RETRY_KEY = "the-same-request-again"


def guesses(server, seat):
    return server.client(seat.token).get(f"{seat.path}/me").raise_for_status().json()["guesses"]


def test_two_processes_serve_one_game(store):
    with example("emoji", store.url) as one, example("emoji", store.url) as two:
        game = start(one)
        ana, both = Seat(two, game, "Ana"), [one, two] * 3
        secret = ana.deduce()

        joining = {"name": "Bo", "retry_key": RETRY_KEY}
        seats = in_threads(lambda it: it.client().post(f"{ana.path}/players", json=joining), both)
        assert len({seat.raise_for_status().text for seat in seats}) == 1
        scores = in_threads(lambda it: ana.guess(secret[::-1], via=it, retry_key=RETRY_KEY), both)
        assert scores == [240] * 6
        assert guesses(one, ana)[16:] == [{"emoji": secret[::-1], "score": 240}]
        assert leaderboard(one, game).items() >= {"members": 2, "attempts": 17}.items()

        # All send the winning guess at once, and each is either ranked or told that it was late.
        rivals = [Seat(server, game, f"p{n}") for n, server in enumerate(both)]
        replies = in_threads(lambda rival: rival.send(secret, retry_key=RETRY_KEY), rivals)
        statuses = {rival.id: it.status_code for rival, it in zip(rivals, replies, strict=True)}
        view = leaderboard(two, game)
        perfect = [entry["player"] for entry in view["top"] if entry["score"] == 600]
        assert perfect
        assert statuses == {rival.id: 201 if rival.id in perfect else 409 for rival in rivals}
        for server in (one, two):
            # After the close, a retry gets the answer that its first try did.
            for rival in rivals:
                again = rival.send(secret, via=server, retry_key=RETRY_KEY)
                assert again.status_code == statuses[rival.id]
                assert len(guesses(server, rival)) == (rival.id in perfect)
            after = leaderboard(server, game)
            assert (after["top"], after["attempts"]) == (view["top"], 17 + len(perfect))
            assert server.client().get(ana.path).json()["secret"] == secret


def test_a_win_stands_though_its_process_dies_before_the_close(store):
    with dying_at_the_close(store.url) as doomed:
        game = start(doomed, blind=True)
        ana, bo = Seat(doomed, game, "Ana"), Seat(doomed, game, "Bo")
        secret = ana.deduce()
        with pytest.raises(httpx.TransportError):
            ana.send(secret, retry_key=RETRY_KEY)
    with example("emoji", store.url) as server:
        assert bo.send(secret, via=server).status_code == 409
        assert ana.guess(secret, via=server, retry_key=RETRY_KEY) == 600
        view = leaderboard(server, game)
        assert (standings(view), view["attempts"]) == ([(1, "Ana", 600)], 17)


def test_a_retry_finishes_a_guess_that_was_cut_short_as_time_ran_out(store, monkeypatch):
    ahead, submit, emoji = [0], rankboard.AsyncBoard.submit, [PALETTE[0]] * 6

    async def only_the_table(board, *args, **options):
        if board.name.startswith("vault"):
            raise rankboard.StoreUnavailable("cut short")
        return await submit(board, *args, **options)

    async def play():
        async with rankboard.connect_async(store.url, clock=lambda: time.time() + ahead[0]) as it:
            game = await Game.start(it, 60, blind=False)
            ana, _ = await game.join("Ana", RETRY_KEY)
            with monkeypatch.context() as patch:
                patch.setattr(rankboard.AsyncBoard, "submit", only_the_table)
                with pytest.raises(rankboard.StoreUnavailable):
                    await game.guess(ana, emoji, RETRY_KEY)
            ahead[0] = 61
            game = await Game.load(it, game.id)
            guess = await game.guess(ana, emoji, RETRY_KEY)
            assert (await game.player(ana)).guesses == [guess]
            view = await game.table.view()
            assert (view.status, view.attempts) == ("closed", 1)

    asyncio.run(play())


def test_an_old_game_leaves_nothing_in_the_store(store):
    ahead = [0]

    def traces(*texts):
        return [text for text in texts if any(text.encode() in row for row in store.contents())]

    async def play():
        async with rankboard.connect_async(store.url, clock=lambda: time.time() + ahead[0]) as it:
            game = await Game.start(it, 60, blind=False)
            ana, _ = await game.join("Ana Lucia", RETRY_KEY)
            await game.guess(ana, [PALETTE[0]] * 6, RETRY_KEY)
            kept = [game.id, ana, "Ana Lucia", PALETTE[0]]
            assert traces(*kept) == kept

            ahead[0] = 61 + KEPT_SECONDS
            while await it.tidy():
                pass
            assert traces(*kept, *PALETTE) == []
            with pytest.raises(NoSuchGame):
                await Game.load(it, game.id)

    asyncio.run(play())

"""A write is planned again when its board's settings change, but is never made again."""

import asyncio
import inspect
from itertools import count

import pytest

import rankboard
from tests.support.checks import scores

# Each verb, and Ana's total once it and the other caller's 5 have been applied, in either order.
WRITES = {
    "submit": (lambda board: board.submit("ana", 100), {106}),
    "edit": (lambda board: board.edit("ana", score=100), {100, 105}),
    "remove": (lambda board: board.remove("ana"), {None, 5}),
}


@pytest.mark.parametrize("verb", WRITES)
def test_a_score_and_new_settings_may_follow_any_call_on_the_store(store, monkeypatch, verb):
    write, totals = WRITES[verb]
    with rankboard.connect(store.url) as boards, rankboard.connect(store.url) as others:
        for step in count():
            board, calls, replies = boards.create(f"b{step}", keep="sum"), count(), []
            board.submit("ana", 1)

            def interrupting(method, name=board.name, step=step, calls=calls, replies=replies):
                async def call(*arguments, **options):
                    result = await method(*arguments, **options)
                    if next(calls) == step:
                        replies.append(others.get(name).submit("ana", 5).entry.score)
                        others.get(name).update(title="x")
                    return result

                return call

            inner = boards._async._backend._session.cached(board.name).board
            with monkeypatch.context() as patch:
                for name, method in inspect.getmembers(inner, inspect.iscoroutinefunction):
                    if not name.startswith("_"):
                        patch.setattr(inner, name, interrupting(method))
                write(board)
            if not replies:
                break
            held = dict(scores(board.top())).get("ana")
            assert held in totals
            # If the 5 came after the write, nothing may undo it.
            assert replies[0] == 6 or held == replies[0]
    assert step > 0


def test_an_edit_a_score_and_new_settings_at_once(store):
    async def main():
        async with rankboard.connect_async(store.url) as boards:
            board = await boards.create("b", keep="sum")
            await board.submit("ana", 1)
            edited, result, _ = await asyncio.gather(
                board.edit("ana", score=100), board.submit("ana", 5), board.update(title="x")
            )
            return edited.score, result.entry.score, (await board.entry("ana")).score

    # An edit reads its reply just after its commit, so that may show the other's score.
    assert asyncio.run(main()) in [(100, 105, 105), (105, 105, 105), (100, 6, 100)]


def test_an_edit_loses_none_of_the_scores_that_race_it(store):
    async def main():
        async with rankboard.connect_async(store.url) as boards:
            board = await boards.create("b", keep="sum", segments=["team"])
            await board.submit("ana", 0)

            async def score():
                for _ in range(10):
                    await board.submit("ana", 1)

            edits = (board.edit("ana", segments={"team": n}) for n in range(5))
            await asyncio.gather(score(), score(), score(), *edits)
            assert (await boards.check()).ok
            return (await board.entry("ana")).score

    assert asyncio.run(main()) == 30

"""Several processes on one store."""

import rankboard
from tests.support import processes
from tests.support.checks import fill, ranks, scores
from tests.support.processes import in_processes
from tests.support.stores import sized

BOTH_FACES_TWICE = ["blocking", "async", "blocking", "async"]


def test_a_hundred_callers_at_once_lose_no_write(store):
    with rankboard.connect(store.url) as boards:
        best, total = boards.create("best"), boards.create("total", keep="sum")
        in_processes(
            processes.submit_at_once,
            [
                (store.url, face, ["best", "total"], "ana", range(1 + n, 101, 4))
                for n, face in enumerate(BOTH_FACES_TWICE)
            ],
        )
        assert scores(best.top()) == [("ana", 100)]
        assert scores(total.top()) == [("ana", 5050)]
        view = total.view()
        assert (view.total, view.members, view.attempts) == (1, 1, 100)
        assert boards.check().ok


def test_racing_retries_of_one_key_apply_once(store):
    with rankboard.connect(store.url) as boards:
        board = boards.create("b", keep="sum")
        replays = in_processes(
            processes.submit_at_once,
            [(store.url, face, ["b"], "ana", [25] * 10, "k") for face in ("blocking", "async")],
        )
        assert (board.entry("ana").score, sum(replays)) == (25, 19)


def test_if_score_loses_no_update_in_a_race(store):
    with rankboard.connect(store.url) as boards:
        board = boards.create("b", keep="latest")
        board.submit("ana", 0)
        times = sized(store, 20, 5)
        in_processes(processes.increment, [(store.url, "b", "ana", times)] * 3)
        assert board.entry("ana").score == 3 * times


def test_a_board_recreated_elsewhere_is_used_with_its_new_settings(boards, store):
    board = boards.create("b")
    board.submit("old", 4)
    in_processes(processes.recreate, [(store.url, "b", {"order": "asc"})])
    fill(board, ana=5, bo=3)
    assert ranks(board.top()) == [("bo", 1), ("ana", 2)]
    assert in_processes(processes.read_top, [(store.url, "b")]) == [[("bo", 1), ("ana", 2)]]

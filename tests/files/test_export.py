import asyncio
import csv
import io
import os
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rankboard
from rankboard.boards.admin import whole_boards
from rankboard.boards.api.collection import local_backend
from rankboard.files import export
from rankboard.stores.cosmos import transfer
from tests.files.helpers import exported, load, records, scores
from tests.support.stores import TIES, sized


def cells(text, delimiter=","):
    return list(csv.reader(io.StringIO(text.decode(), newline=""), delimiter=delimiter))


def test_formulas_stay_text_and_come_back(boards):
    boards.create("b").submit_many(
        [{"player": "=2+3", "score": 10}, {"player": 'b,"c"', "score": -5}]
    )
    text = exported(boards)
    assert [row[2:4] for row in cells(text)] == [
        ["player", "score"],
        ["'=2+3", "10"],
        ['b,"c"', "-5"],
    ]
    load(boards, text, "again")
    assert scores(boards, "again") == [("=2+3", 10), ('b,"c"', -5)]


@pytest.mark.parametrize(
    "text", ["+1", "-1", "@A1", " =1", "＝1", "a;=1", 'a;"=1', "a\t=1", "a\n=1"]
)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_however_it_is_split(memory, text, delimiter):
    printable = text if text.isprintable() else "x"
    board = memory.create("b", segments=["guild"], columns=[printable])
    board.submit(printable, [1], name=text, segments={"guild": printable}, metadata={"k": text})
    for row in cells(exported(memory), delimiter):
        assert not [cell for cell in row if cell.lstrip().startswith(tuple("=+-@＝"))]


AWKWARD = st.sampled_from(
    [
        "007",
        "NA",
        " a ",
        "'",
        "'=",
        ";'",
        "-5",
        "Total",
        "player",
        "1.5E+16",
        "\ufeffa",
        "{}",
        'é,"',
    ]
)
IDS = AWKWARD | st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=12)
TEXT = AWKWARD | st.text(max_size=12)
UNITS = st.integers(-2, 2) | st.integers(-(2**63), 2**63 - 1) | st.sampled_from([1000, 1234])
VALUES = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TEXT
ITEMS = st.fixed_dictionaries(
    {
        "player": IDS.filter(lambda text: text not in (".", "..")),
        "score": st.lists(UNITS, min_size=2, max_size=2),
        "name": st.none() | TEXT,
        "segments": st.none() | st.fixed_dictionaries({"guild": IDS}),
        "metadata": st.none() | st.dictionaries(TEXT, VALUES | st.lists(VALUES), max_size=2),
    }
)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.lists(ITEMS, min_size=1, max_size=8),
    st.sampled_from([0, 1, 3, 9]),
    st.sampled_from(["desc", "asc"]),
    st.sampled_from(["ordinal", "competition", "dense"]),
    st.booleans(),
)
def test_export_then_import_gives_the_same_board(items, decimals, order, ties, two_columns):
    with rankboard.connect(":memory:") as boards:
        columns = ["a", {"name": "b", "order": "asc"}] if two_columns else None
        board = boards.create(
            "b", decimals=decimals, order=order, ties=ties, columns=columns, segments=["guild"]
        )
        for item in items:
            score = [Decimal(units).scaleb(-decimals) for units in item["score"]]
            board.submit(**{**item, "score": score if two_columns else score[0]})
        for form in ("csv", "jsonl"):
            load(boards, exported(boards, format=form), form)
            assert exported(boards, form, "jsonl") == exported(boards, format="jsonl")


@pytest.mark.parametrize("ties", TIES)
def test_a_long_export_agrees_with_pages(boards, clock, tiny_batches, ties):
    board = boards.create("b", ties=ties, periods=["daily", "all-time"], segments=["side"])
    board.submit_many(
        {"player": n, "score": n % 4, "name": f"N{n}", "segments": {"side": "ab"[n % 3 > 0]}}
        for n in range(60)
    )
    board.ban(5)
    clock.advance(days=1)
    board.submit("late", 2)
    for where in {}, {"ago": 1}, {"period": "all-time", "segment": "side:b"}:
        expected = [(e.rank, e.position, e.player, e.name) for e in board.top(100, **where)]
        found = records(boards, **where)
        assert [(r["rank"], r["position"], r["player"], r.get("name")) for r in found] == expected


def test_an_empty_board_goes_out_and_back(memory):
    memory.create("b")
    assert exported(memory) == b"rank,position,player,score,at,name,metadata\n"
    assert exported(memory, format="jsonl") == b""
    assert load(memory, exported(memory), "again").rows == 0


async def csv_chunks(boards):
    ranking = await local_backend(boards, "export").answer(whole_boards.ExportRanking("b"))
    return export.render(ranking, "csv")


def test_each_player_comes_once_under_writes(store, monkeypatch):
    size = sized(store, 3000, 60)
    monkeypatch.setattr(whole_boards, "BATCH", sized(store, whole_boards.BATCH, 20))
    monkeypatch.setattr(transfer, "PAGE", 20)

    async def main():
        async with rankboard.connect_async(store.url) as boards:
            board = await boards.create("b", keep="latest")
            for start in range(0, size, 500):
                await board.submit_many(
                    {"player": n, "score": n} for n in range(start, min(start + 500, size))
                )
            writes = 0

            async def swap_ends():
                nonlocal writes
                while True:
                    await board.submit(writes % size, (-1) ** writes * (10_000 + writes))
                    writes += 1

            writer = asyncio.create_task(swap_ends())
            chunks = []
            for chunk in await csv_chunks(boards):
                chunks.append(chunk)
                await board.submit(size - 1 - len(chunks), -50_000)
            writer.cancel()
            assert writes
            return cells(b"".join(chunks))[1:]

    rows = asyncio.run(main())
    assert sorted(int(row[2]) for row in rows) == list(range(size))
    assert [int(row[3]) for row in rows] == sorted((int(row[3]) for row in rows), reverse=True)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts open files in /proc")
def test_a_stream_that_is_closed_early_lets_go_of_its_copy(memory, tmp_path):
    path = tmp_path / "boards.db"
    with rankboard.connect(path) as boards:
        load(boards, "player,score\n" + "".join(f"{n:0200},{n}\n" for n in range(12_000)))

    def nameless_files():
        links = (os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd"))
        return sum(link.endswith("(deleted)") for link in links)

    async def main():
        async with rankboard.connect_async(path) as boards:
            before = nameless_files()
            stream = await csv_chunks(boards)
            next(stream)
            assert nameless_files() > before
            stream.close()
            assert nameless_files() == before

    asyncio.run(main())


def test_only_csv_is_marked_for_excel_and_it_imports_again(memory):
    memory.create("b").submit("Zoë", 5)
    marked = exported(memory, excel=True)
    assert marked == exported(memory).decode().encode("utf-8-sig")
    assert exported(memory, format="jsonl", excel=True) == exported(memory, format="jsonl")
    load(memory, marked, "again")
    assert exported(memory, "again") == exported(memory)

"""Results as sports and game services write them give the right board, or name what is wrong."""

import io
import json
from datetime import timedelta
from decimal import Decimal

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from rankboard import InvalidInput
from rankboard.files.importing.notations import NOTATIONS
from tests.files.helpers import exported, load, names, scores

ASC = {"order": "asc"}


def race(*cells):
    return "name\ttime\n" + "".join(f"p{n}\t{cell}\n" for n, cell in enumerate(cells))


def values(boards):
    return [score for _, score in sorted(scores(boards))]


def refusal(boards, content, **options):
    with pytest.raises(InvalidInput) as error:
        load(boards, content, **options)
    assert names(boards) == []
    return str(error.value)


def warning(boards, content, **options):
    (only,) = load(boards, content, **options).warnings
    return only


WRITTEN = {
    "1:02.50": "62.5",
    "1:02:500": "62.5",
    "1:02.50Q": "62.5",
    "9.58 (WR)": "9.58",
    "10.01w q": "10.01",
    "1:04.00 PB, SB": "64",
    "2:05:44 h": "7544",
    "20:05 min": "1205",
    "0 days 01:02:03": "3723",
    "1 day, 2:03:04.5": "93784.5",
    "1.02:03:04": "93784",
    "1.02.50": "62.5",
    "1.02.03,4": "3723.4",
    "2h 05' 44''": "7544",
    "2h05′44″": "7544",
    "1'02\"50": "62.5",
    "1'02.503": "62.503",
    '59"31': "59.31",
    "2h05": "7500",
    "PT46M59S": "2819",
    "P1DT0.25S": "86400.25",
    "1h 37m 35s 40ms": "5855.04",
    "1 hr 2 mins 3 secs": "3723",
    "-1:02": "-62",
    "4½": "4.5",
    "½": "0.5",
    "4 3/4": "4.75",
    "8.95 m": "8.95",
    "120 pts": "120",
    "1'234": "1234",
}


@pytest.mark.parametrize("cell", dict.fromkeys([*WRITTEN, *(it[0] for it in NOTATIONS)]))
def test_notations(memory, cell):
    load(memory, race(cell), settings={"order": "desc"})
    assert values(memory) == [Decimal(WRITTEN[cell])]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1:34:50.616", "+5.478", "+1:08.163"], ["5690.616", "5696.094", "5758.779"]),
        (["+5.478s", "1:30.000"], ["95.478", "90"]),
        (
            ["4h 20' 11''", "s.t.", "+ 4''", "s.t.", "+ 1' 02''"],
            [15611] * 2 + [15615] * 2 + [15673],
        ),
        (["58,31", "+0,12"], ["58.31", "58.43"]),
        (["-2", "E", "+1"], [-2, 0, 1]),
        (["E", "+1", "+3"], [0, 1, 3]),
        (["0", "+1", "+2"], [0, 1, 2]),
        (["-2", "3", "+1"], [-2, 3, 1]),
    ],
)
def test_gaps_and_par(memory, tiny_batches, cells, expected):
    assert load(memory, race(*cells), settings=ASC).warnings == []
    assert values(memory) == list(map(Decimal, expected))


@pytest.mark.parametrize("cells", [("3", "+1", "+5"), ("+0.5", "+0.3", "0.1")])
def test_bare_numbers_that_may_be_gaps_are_refused(memory, cells):
    assert "may be a gap to" in refusal(memory, race(*cells), settings=ASC)


def test_a_plus_among_points_is_only_a_sign(memory):
    load(memory, "name,pts\na,10\nb,+5\nc,4½\n")
    assert values(memory) == [10, 5, Decimal("4.5")]


def test_the_same_time_is_that_of_the_row_above_in_the_file(memory, tiny_batches):
    text = race("1:00:00", *["s.t."] * 30, "+0:05", "s.t.")
    load(memory, text, settings=ASC, where=["name!=p31"])
    assert scores(memory)[-2:] == [("p30", 3600), ("p32", 3605)]


def test_gaps_need_one_whole_time(memory):
    message = refusal(memory, race("1:30:00", "+5.4", "1:31:00"), settings=ASC, skip_bad_rows=True)
    assert "gaps, such as '+5.4' (line 3), but several whole times" in message
    load(memory, race("+0:05", "+0:09"), settings=ASC)
    assert values(memory) == [5, 9]


def test_gaps_that_have_no_plus_are_refused(memory):
    text = race("4:20:11", "0:04", "0:04", "1:10")
    assert "may be gaps" in refusal(memory, text, settings=ASC)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1:30:00", "+1 lap"], "'+1 lap' counts laps"),
        (["1:30:00", "DNF", "+2 Laps"], "'+2 Laps' (line 4) may be a real score"),
        (["-", "+0:05"], "'-' is not a number or a time. It may be a real score"),
        (["1:10.5", "E"], "'E' is not a number"),
        *((["5", cell], f"{cell!r} is not a") for cell in ("10²", "1:75", "4.5/9", "1.2k", "5m")),
    ],
)
def test_what_may_be_a_score_is_never_advised_to_be_skipped(memory, cells, cause):
    message = refusal(memory, race(*cells), settings=ASC)
    assert cause in message
    assert "--skip-bad-rows" not in message
    done = load(memory, race(*cells), settings=ASC, skip_bad_rows=True)
    assert "may be a real score" in done.warnings[0]


@pytest.mark.parametrize("cell", ["DNF", "DSQ (R163.3)", "DNF lap 3", "-", ""])
def test_no_result_may_be_skipped(memory, cell):
    text = race("1:30:00", "+5.4", cell)
    assert "add --skip-bad-rows" in refusal(memory, text, settings=ASC)
    assert load(memory, text, settings=ASC, skip_bad_rows=True).warnings == []


@pytest.mark.parametrize("cell", ["00:00:00", "-1", "-0:01", "PT0S", "0"])
def test_no_time_is_a_bad_row(memory, cell):
    text = race("21:10", cell, "19:55")
    assert refusal(memory, text, settings=ASC).startswith("line 3: column 'time'")
    assert load(memory, text, settings=ASC, skip_bad_rows=True).skipped == 1
    assert scores(memory) == [("p2", 1195), ("p0", 1270)]


def test_a_zero_far_ahead_of_the_rest_must_be_explained(memory):
    text = race("1270", "0", "1195")
    said = refusal(memory, text, settings=ASC, skip_bad_rows=True)
    assert said.endswith("--min-score 0 or --where 'time!=0'")
    assert load(memory, text, "b", ASC, where=["time!=0"]).rows == 2
    assert load(memory, text, "c", ASC | {"min_score": 0}).rows == 3
    assert load(memory, race("3", "0", "12"), "d", ASC).rows == 3


@pytest.mark.parametrize(
    ("rounding", "decimals", "expected"),
    [(None, 2, "8.35"), ("down", 2, "8.34"), ("up", 1, "8.4"), ("down", 0, "8")],
)
def test_rounding(memory, rounding, decimals, expected):
    said = warning(memory, race("8.349"), settings={"decimals": decimals}, rounding=rounding)
    assert (values(memory), "1 rounded" in said) == ([Decimal(expected)], True)


def test_a_rounding_that_does_not_exist(memory):
    assert "--rounding" in refusal(memory, race("8.349"), rounding="floor")


RUNNERS = "bib,name,time\n1,Al Ray,20:00\n2,Bo Li,21:00\n3,Al Ray,25:00\n4,Cy Wu,26:00\n"


@pytest.mark.parametrize(("header", "player"), [("name", None), ("name", "name"), ("rider", "2")])
def test_namesakes_are_refused_with_the_unique_column(memory, header, player):
    said = refusal(memory, RUNNERS.replace("name", header), settings=ASC, player=player)
    assert "'Al Ray'" in said
    assert f"--player bib --name {header};" in said


@pytest.mark.parametrize("text", ["user_id,pts\na,1\nb,2\na,3\n", "name,pts\n" + "a,1\nb,2\n" * 2])
def test_repeated_ids_and_lists_of_attempts_are_no_namesakes(memory, text):
    assert load(memory, text, settings=ASC).warnings == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TeamId,TeamName,Members,Score\n7,a,b,1", "of 'TeamId', 'TeamName', 'Members'"),
        ("name,club,time\n,North,20:00\n,South,22:00", "'name' is empty; fill it, or name another"),
        ("name,team,time\n,North,20:00\n,South,22:00", "'name' is empty; fill it, or name another"),
        ("Full Name,club,time\n,North,20:00", "'Full Name' is empty; fill it, or name another"),
        ("name,age,time\na,30,\nb,40,", "'time' is empty; fill it, or name another"),
        ("name,age,time\na,30,1~02\nb,40,1~05", "write it as a plain number or time"),
        ("bib,name,finish\n1,a,1~02\n2,b,1~05", "name one of 'bib', 'name', 'finish'"),
    ],
)
def test_another_column_does_not_stand_in_for_the_one_that_is_meant(memory, text, message):
    assert refusal(memory, text).endswith(message)


@pytest.mark.parametrize(
    "text",
    [
        "TeamId,SubmissionDate,Score\n7,2024-04-25,5",
        "who,date,kills\n7x,25.04.24,5",
        "name,result,kills\n7,win,5",
        "name,time,kills\n7,2024-04-25T10:00Z,5",
    ],
)
def test_a_date_is_neither_player_nor_score(memory, text):
    load(memory, text)
    assert [(player[0], score) for player, score in scores(memory)] == [("7", 5)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Québec", "Que\u0301bec"),
        ("Al Ray", "Al\xa0Ray"),
        ("Al  Ray", "Al Ray"),
        ("Al", "A\u200bl"),
    ],
)
def test_spellings_that_look_the_same_are_the_same(memory, one, other):
    assert "repeats" in refusal(memory, f"name,pts\n{one},1\n{other},2\nbo,3\n")
    load(memory, f"name,pts,club\na,1,{one}\nb,2,{other}\n", segment="club")
    assert len(scores(memory, segment=f"club:{' '.join(one.split())}")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "player,score\n1E+18,1\n",
        "player,score\n7.656119800000012E16,1\n",
        "player,score\n76561198000000128.0,1\n",
        '[{"player": 7.656119800000012e+16, "score": 1}]',
        '{"player": 1e18, "score": 1}\n{"player": 2, "score": 1}',
        '[{"player": "7.65612E+16", "score": 1}]',
    ],
)
def test_an_id_that_has_lost_digits_is_refused(memory, text):
    assert "is an id whose digits" in refusal(memory, text)


def test_an_export_of_totals_does_not_fill_periods(memory):
    memory.create("old", keep="sum").submit("ana", 5)
    text, settings = exported(memory, "old"), {"keep": "sum", "periods": ["all-time", "weekly"]}
    with pytest.raises(InvalidInput, match="add periods to the first board"):
        load(memory, text, settings=settings)
    assert load(memory, text, settings=settings, at="at").rows == 1
    assert load(memory, text, "c", {"keep": "sum"}).warnings == []


@pytest.mark.parametrize(
    ("name", "encoding", "misread"), [("Paweł", "cp1250", "Pawe³"), ("Иван", "cp1251", "Èâàí")]
)
def test_text_that_passes_for_western_is_shown_in_a_warning(memory, name, encoding, misread):
    content = f"name;score\n{name};5\nAl Ray;7\n".encode(encoding)
    said = warning(memory, content)
    assert misread in said
    assert "--encoding" in said
    assert load(memory, content, "c", encoding=encoding).warnings == []
    assert scores(memory, "c") == [("Al Ray", 7), (name, 5)]


def test_any_western_name_is_read(memory):
    load(memory, "name;score\nJoão;5\nMuñoz;4\nSøren;3\n".encode("cp1252"))
    assert scores(memory) == [("João", 5), ("Muñoz", 4), ("Søren", 3)]


@pytest.mark.parametrize("end", ["Total,3,\n", "TOTAL:,3,\n", "Subtotal,3,\nGrand total,3,\n"])
def test_a_total_is_passed_over(memory, end):
    done = load(memory, f"name,points,date\na,1,2024-04-25\nb,2,2024-04-26\n{end}", at="date")
    assert (scores(memory), done.skipped) == ([("b", 2), ("a", 1)], 0)
    assert "left out" in done.warnings[0]


def sheet(score, epoch=CALENDAR_WINDOWS_1900):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch
    book.active.append(["name", "time"])
    book.active.append(["ana", score])
    book.active.append(["bo", 0.5])
    for cell in "B2", "B3":
        book.active[cell].number_format = "h:mm:ss"
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize("hours", [24, 26.25, 200])
def test_a_spreadsheets_time_of_a_day_or_more(memory, epoch, hours):
    load(memory, sheet(hours / 24, epoch), settings=ASC)
    assert values(memory) == [timedelta(hours=hours).total_seconds(), 43_200]


def test_a_formulas_error_is_named(memory):
    assert "#DIV/0!" in refusal(memory, sheet("#DIV/0!"), settings=ASC)


ROWS = [{"name": "ana", "points": 30}, {"name": "bo", "points": 50}]
ODD = [{"who": "ana", "kills": 30}, {"who": "bo", "kills": 50}]
NAMED = {"player": "name", "score": "points"}
DOCUMENTS = {
    "map among details": (
        {"event": "2024", "owner_id": 7, "members": dict(enumerate(ROWS))},
        NAMED,
    ),
    "beside another list": ({"players": ROWS, "rewards": [{"rank": 5}]}, NAMED),
    "after another list": ({"rewards": [{"rank": 5}, {"rank": 6}], "players": ROWS}, {}),
    "any wrapper": ({"info": {"app": 10, "rows": ROWS}}, NAMED),
    "wrapper with usual keys": ({"data": {"name": "Cup", "time": 9, "rows": ODD}}, {}),
    "wrappers alike": ({"meta": {"count": 2}, "data": {"count": 2, "rows": ODD}}, {}),
    "list of one": ({"races": [{"name": "Cup", "time": "12:00", "results": ROWS}]}, {}),
    "beside the caller": ({"me": ROWS[0], "top": ROWS}, NAMED),
    "lists within records": ([row | {"history": ROWS[:1] * 2} for row in ROWS], {}),
    "one of two": ({"men": ODD[:1], "women": ODD}, {"records": "women"}),
    "by place": ([{"rows": []}, {"a.b": ROWS}], {"records": "2.a.b"}),
    "deep": (
        [{"run": {"players": [{"id": r["name"]}], "times": {"main": r["points"]}}} for r in ROWS],
        {"player": "run.players.1.id", "score": "run.times.main"},
    ),
    "not a number elsewhere": ([row | {"ratio": float("nan")} for row in ROWS], {}),
    "map of unusual objects": ({"ana": {"kills": 30}, "bo": {"kills": 50}}, {}),
    "wrapped map": ({"data": {"ana": {"score": 30}, "bo": {"score": 50}}, "ok": True}, {}),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_the_records_are_found(memory, kind):
    document, options = DOCUMENTS[kind]
    assert load(memory, json.dumps(document), **options).warnings == []
    assert scores(memory) == [("bo", 50), ("ana", 30)]


def test_pages_one_after_another(memory):
    load(memory, "\n".join(json.dumps({"data": [row]}, indent=1) for row in ROWS))
    load(memory, "\n".join(json.dumps({"data": [row]}) for row in ROWS), "c", records="data")
    assert scores(memory) == scores(memory, "c") == [("bo", 50), ("ana", 30)]


@pytest.mark.parametrize("document", [ROWS[0], [ROWS[0]], {"ana": {"points": 30}}, {"ana": 30}])
def test_a_lone_record(memory, document):
    load(memory, json.dumps(document))
    assert scores(memory) == [("ana", 30)]


def test_a_player_called_data_is_no_wrapper(memory):
    found = {"ana": 5, "data": 7, "bo": 3}
    load(memory, json.dumps({key: {"name": key[0], "score": n} for key, n in found.items()}))
    assert dict(scores(memory)) == found


def test_a_map_may_have_players_with_the_names_of_columns_or_with_no_score(memory):
    found = {"ana": 5, "name": 7, "time": 3, "user": 2}
    load(memory, json.dumps(found))
    load(memory, '{"ana": {"score": 5}, "bo": {"score": 3}, "cy": {}}', "c", skip_bad_rows=True)
    assert (dict(scores(memory)), scores(memory, "c")) == (found, [("ana", 5), ("bo", 3)])


def test_a_column_that_lacks_its_path_is_shown_it(memory):
    text = json.dumps({"edges": [{"node": row} for row in ROWS]})
    assert "'node.name', 'node.points'" in refusal(memory, text, **NAMED)


def test_a_trailing_comma_and_half_a_character_do_not_spoil_a_document(memory):
    text = r'[{"id": "\\ud800,]", "xp": 2, "x": "\udc00"}, {"id": "\ud83d", "xp": 1},' + "\n]"
    (bad,) = load(memory, text, skip_bad_rows=True).bad_rows
    assert bad == r"record 2: '\ud83d' is not valid Unicode"
    assert scores(memory) == [(r"\ud800,]", 2)]


@pytest.mark.parametrize(
    ("text", "encoding", "fault"),
    [
        ("player,score\n+2AA-,1\n", "utf-7", "line 2, as utf-7, has half of a character"),
        ("player,\\ud800\nana,1\n", "unicode_escape", "line 1, .* half of a character"),
        (r'[{"player": "\ud800", "score": 1}]', None, "record 1: .* not valid Unicode"),
        (r'{"ana": 1, "\uD800": 2}', None, "record 2: .* not valid Unicode"),
        (r'[["player", "score"], ["\ud800", 1]]', None, "record 2: .* not valid Unicode"),
    ],
)
def test_half_a_character_is_named(memory, text, encoding, fault):
    with pytest.raises(InvalidInput, match=fault):
        load(memory, text, encoding=encoding)


def test_details_beside_a_map_are_no_players(memory):
    load(memory, json.dumps(DOCUMENTS["map among details"][0]))
    assert scores(memory) == [("1", 50), ("0", 30)]


def test_a_wrapped_map_of_scores_must_be_named(memory):
    text = '{"meta": {"page": 1}, "scores": {"ana": 30, "bo": 50}}'
    assert "--records scores" in refusal(memory, text)
    load(memory, text, records="scores")
    assert scores(memory) == [("bo", 50), ("ana", 30)]


@pytest.mark.parametrize(
    ("document", "options"),
    [
        ({"men": ROWS, "women": ROWS[:1]}, {}),
        ({"problems": ROWS, "rows": [{"party": {"handle": "cy"}, "points": 80}]}, {}),
        ({"men": {"a": {"score": 1}, "b": {"score": 1}}, "women": {"c": {"score": 1}}}, {}),
        ([{"stage": 1, "rows": ROWS}, {"stage": 2, "rows": ROWS}], NAMED),
        ({"total": 0, "page": 1, "rows": []}, {}),
        ({"ana": {"score": 1}, "bo": {"score": 2}, "updated": 7}, {}),
        ({"rows": ROWS}, {"records": "row"}),
    ],
)
def test_records_in_doubt_are_refused(memory, document, options):
    assert refusal(memory, json.dumps(document), **options).startswith("--records: ")


@pytest.mark.parametrize(
    ("document", "options"),
    [
        ({"name": {"0": "ana", "1": "bo"}, "score": {"0": 30, "1": 50}}, {}),
        ({"name": {"7": "ana"}, "kills": {"7": 30}}, {}),
        ({"who": ["ana", "bo"], "kills": [30, 50]}, {"player": "who", "score": "kills"}),
    ],
)
def test_json_that_is_saved_by_column_is_refused_as_that(memory, document, options):
    assert "a column under each key" in refusal(memory, json.dumps(document), **options)


def test_players_with_numbered_rounds_are_no_columns(memory):
    found = {"ana": 5, "user": 7, "bo": 3}
    load(memory, json.dumps({who: {"1": 0, "2": n} for who, n in found.items()}), score="2")
    assert dict(scores(memory)) == found


def test_json_keeps_every_digit_and_letter_across_blocks(memory):
    name = 'a \\" NaN, ' + "1" * 101
    rows = [
        {"id": 76561198000000123 + n, "xp": n, "x": name, "y": float("inf")} for n in range(999)
    ]
    load(memory, json.dumps(rows), name="x")
    found = [(entry.player, entry.name) for entry in memory.get("b").top(1000)]
    assert found == [(str(row["id"]), name) for row in reversed(rows)]


@pytest.mark.parametrize("exists", [False, True])
def test_a_board_that_pays_teams_takes_an_import(memory, exists):
    settings = {"teams": {"by": "clan"}, "prizes": [{"name": "cup", "top": 1, "per": "team"}]}
    if exists:
        memory.create("b", segments=["clan"], **settings)
    text = "player,score,clan\nana,5,red\nbo,7,blue\ncy,4,red\n"
    load(memory, text, segment=["clan"], settings={} if exists else settings)
    (board := memory.get("b")).close()
    assert [it.player for it in board.winners()] == ["ana", "cy"]

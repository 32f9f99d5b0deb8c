from tests.surface.record import current, recorded


def test_whatever_a_program_could_rely_on_still_holds():
    assert sorted(recorded() - current()) == []


def test_whatever_is_public_is_on_record():
    assert sorted(current() - recorded()) == [], (
        "if it is meant, run python -m tests.surface.record"
    )

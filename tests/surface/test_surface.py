from tests.surface.record import current, documented, recorded


def test_whatever_a_program_could_rely_on_still_holds():
    assert sorted(recorded() - current().keys()) == []


def test_whatever_the_docs_show_is_on_record():
    assert sorted(documented() - recorded()) == [], (
        "if it is meant, run python -m tests.surface.record"
    )


def test_the_docs_still_show_whatever_is_on_record():
    assert sorted((recorded() & current().keys()) - documented()) == []

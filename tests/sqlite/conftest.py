import pytest

from tests.support.stores import SQLiteUnderTest


@pytest.fixture
def store(tmp_path):
    """Here the `boards` and `connect` fixtures are on SQLite alone."""
    return SQLiteUnderTest(tmp_path)

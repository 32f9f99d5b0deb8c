"""Keys as editors and shells really save them."""

import pytest

from rankboard import InvalidInput
from rankboard.server import create_app
from tests.support.server import RANKBOARD, eventually, running

KEY = "correct-horse-battery-staple-and-more"
SECRETS = ["admin_key", "write_key", "token_secret"]


def refusal(**arguments):
    with pytest.raises(InvalidInput) as caught:
        create_app(":memory:", **arguments)
    assert "horse" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (f"{KEY}\r\n".encode("utf-16"), "not UTF-8"),
        (f"{KEY}\r\n".encode("utf-16-le"), "U+0000"),
        (f"{KEY}\n".encode() + f"{KEY}\r\n".encode("utf-16-le"), "U+0000"),
        (f"{KEY}\n".encode("utf-8-sig") * 2, "U+FEFF"),
    ],
    ids=["utf-16", "without its mark", "appended", "two files joined"],
)
def test_a_key_file_that_is_not_plain_text_is_refused(tmp_path, monkeypatch, secret, saved, cause):
    variable = f"RANKBOARD_{secret.upper()}_FILE"
    (tmp_path / "key").write_bytes(saved)
    monkeypatch.setenv(variable, str(tmp_path / "key"))
    assert refusal().startswith(variable)
    assert cause in refusal()


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("control", "\t\x1b\x1c\x7f\x85\u200b")
def test_a_control_character_is_refused_in_a_variable_or_an_argument(monkeypatch, secret, control):
    key, cause = f"{KEY}{control}{KEY}", f"U+{ord(control):04X}"
    assert cause in refusal(**{secret: key})
    monkeypatch.setenv(f"RANKBOARD_{secret.upper()}", key)
    assert cause in refusal()


def test_a_utf8_mark_is_no_part_of_a_key_and_a_file_that_goes_bad_changes_nothing(tmp_path):
    file = tmp_path / "key"
    file.write_text("old\r\n", "utf-8-sig")
    env = {"RANKBOARD_ADMIN_KEY_FILE": str(file), "RANKBOARD_WRITE_KEY": "\ufeffwriter"}
    with running([*RANKBOARD, "serve", "--port", 0], env, tmp_path) as server:

        def role(key):
            return server.client(key).get("/whoami").json().get("role")

        assert (role("old"), role("writer")) == ("admin", "write")
        for encoding, cause in [("utf-16", "not UTF-8"), ("utf-16-le", "U+0000")]:
            file.write_text("new\r\n", encoding)
            eventually(lambda cause=cause: role("old") == "admin" and cause in server.log())
        file.write_text("new\r\n", "utf-8-sig")
        eventually(lambda: (role("old"), role("new")) == (None, "admin"))

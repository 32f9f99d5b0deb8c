from scripts.javascript_types import TARGET, declarations


def test_the_clients_reply_types_are_up_to_date():
    remedy = "run .venv/bin/python scripts/javascript_types.py"
    assert TARGET.read_text(encoding="utf-8") == declarations(), remedy

"""The guides for Django and for Nakama do what they say, on a real PostgreSQL."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from urllib.parse import urlsplit

import psycopg
import pytest

import rankboard
from rankboard.stores.postgres.url import parse_url
from tests.support import nakama, postgres
from tests.support.pages import DJANGO, NAKAMA, blocks, environment, run_sessions
from tests.support.server import RANKBOARD, TOKEN_SECRET, running


@pytest.fixture
def url(request):
    """An empty database, whose owner may make another, as Django's tests do."""
    server = postgres.shared_server(request)
    server.run(f"CREATE ROLE guide LOGIN CREATEDB PASSWORD '{postgres.PASSWORD}'")
    server.run("CREATE DATABASE guide OWNER guide")
    yield postgres.url_at(server.port, "guide", "guide")
    server.run("DROP DATABASE guide WITH (FORCE)")
    server.run("DROP ROLE guide")


def add_files(folder, texts):
    """Append each block to the file that its first line names."""
    for text in texts:
        path = folder / text.split()[1]
        path.parent.mkdir(exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(text)


def test_every_player_keeps_the_rank_that_nakama_gave(url, tmp_path):
    env = environment() | {"NAKAMA_URL": url, "RANKBOARD_STORE": url}
    env["PATH"] += f":{postgres.programs()}"
    add_files(tmp_path, blocks(NAKAMA, "sql"))
    with psycopg.connect(url, autocommit=True) as sql:
        rankings = nakama.fill(sql)
        run_sessions(NAKAMA, env, tmp_path)
        wanted = [nakama.ranking(sql, *ranking) for ranking in rankings]

    with rankboard.connect(url) as boards:
        for (board, expiry), records in zip(rankings, wanted, strict=True):
            period = None if expiry == nakama.NEVER else f"{expiry - nakama.WEEK:%Y-%m-%dT%TZ}"
            top = boards.get(board).top(100, period=period)
            assert [
                (it.player, it.name, list(it.score), it.metadata or {}) for it in top
            ] == records
            assert [it.rank for it in top] == list(range(1, 51))

        # An imported record came first, so it keeps its place against a new, equal score.
        assert top[0].at < datetime.now(UTC)
        assert boards.get("sprint").submit("new", top[-1].score).entry.rank == 51


# It prints what the views answer, and then has Django empty all the tables that it knows of.
PLAY = """
import json
from unittest.mock import patch

import django

django.setup()
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import transaction
from django.test import Client

import rankboard
from scores.boards import arcade
from scores.models import Game

call_command("makemigrations", "scores", verbosity=0)
call_command("migrate", verbosity=0)
ana, bo = Client(SERVER_NAME="localhost"), Client(SERVER_NAME="localhost")
ana.force_login(User.objects.create(username="ana"))
bo.force_login(User.objects.create(username="bo"))

assert ana.post("/finish", {"score": 70}).status_code == 204
assert ana.post("/finish", {"score": "many"}).status_code == 400
with transaction.atomic():
    ana.post("/finish", {"score": 999})
    transaction.set_rollback(True)

with patch.object(rankboard.Board, "submit", side_effect=rankboard.StoreUnavailable("down")):
    assert bo.post("/finish", {"score": 90}).status_code == 204
(unsent,) = Game.objects.filter(sent=False)
unsent.send_score()
User.objects.filter(username="bo").update(username="bob")
Game.objects.get(pk=unsent.pk).send_score()
assert not Game.objects.filter(sent=False)

print(json.dumps(ana.get("/table").json() | ana.get("/token").json()))
call_command("flush", interactive=False)
"""


def test_the_url_from_djangos_settings_has_the_options_that_libpq_knows():
    libpqs = {"sslmode": "verify-full", "options": "-c search_path=a,b", "keepalives": "0"}
    database = {"NAME": "game", "PASSWORD": "a/b @&+", "HOST": "/run/db", "USER": ""}
    database |= {"CONN_MAX_AGE": 5, "OPTIONS": libpqs | {"pool": True, "keepalives": 0}}
    settings = {"DATABASES": {"default": database}, "TESTING": False}
    exec(blocks(DJANGO, "python")[1], settings)
    wanted = libpqs | {"dbname": "game", "password": "a/b @&+", "host": "/run/db"}
    assert parse_url(settings["RANKBOARD_STORE"]).login == parse_url("postgresql://").login | wanted


def test_the_django_project_ranks_saved_games_and_leaves_the_schema_alone(url, tmp_path):
    env = environment() | {"DATABASE_URL": url, "RANKBOARD_TOKEN_SECRET": TOKEN_SECRET}

    def python(*arguments, **more):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env | more, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    python("-m", "django", "startproject", "mysite", ".")
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": "guide", "USER": "guide"}
    database |= {"PASSWORD": postgres.PASSWORD, "HOST": postgres.HOST, "PORT": urlsplit(url).port}
    settings = f"DATABASES = {{'default': {database}}}\nINSTALLED_APPS += ['scores']\n"
    from_variable, from_databases, *others = blocks(DJANGO, "python")
    add_files(tmp_path, [f"# mysite/settings.py\n{settings}", from_variable, *others])
    add_files(tmp_path, ["# scores/__init__.py\n"])
    played = json.loads(python("-c", PLAY, DJANGO_SETTINGS_MODULE="mysite.settings"))
    ranked = [("bo", 90), ("ana", 70)]
    assert [(it["name"], it["score"]) for it in played["top"]["entries"]] == ranked
    assert played["mine"]["entry"]["rank"] == 2

    add_files(tmp_path, [from_databases])
    made = python("-c", "from mysite.settings import *; print(RANKBOARD_STORE)").strip()
    run_sessions(DJANGO, env, tmp_path)

    with rankboard.connect(made) as boards:
        boards.get("arcade").update(private=True)
    with running([*RANKBOARD, "serve", "--port", "0", "--store", url], env, tmp_path) as server:
        view = server.client(played["token"]).get("/leaderboards/arcade/view").json()
    assert [(it["name"], it["score"]) for it in view["top"]] == ranked
    assert view["attempts"] == 2

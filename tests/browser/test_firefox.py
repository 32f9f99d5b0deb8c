"""One pass through the dashboard in Firefox, which Playwright cannot drive as it is packaged."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from websockets.sync.client import connect

from tests.browser.support import ladder
from tests.support.server import eventually, serving

ENTER = "\ue007"
# With no names resolved and no proxy, Firefox's own services can call nobody.
PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    """As much of WebDriver BiDi as a smoke test needs."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self._tab = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(60)))["type"] == "event":
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def until(self, expression):
        """Runs it until it gives something true. A page that is not there yet makes it throw."""
        options = {"expression": expression, "target": {"context": self._tab}}

        def is_true():
            reply = self.call("script.evaluate", awaitPromise=False, **options)
            return reply.get("result", {}).get("value")

        eventually(is_true)

    def shows(self, text):
        self.until(f"document.body.innerText.includes({json.dumps(text)})")

    def press(self, label, within="body"):
        controls = f"[...document.querySelectorAll('{within} :is(a, button, label)')]"
        self.until(f"!{controls}.find((it) => it.innerText === {json.dumps(label)}).click()")

    def type(self, name, text):
        self.until(f"!document.querySelector('[name={name}]').focus()")
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        actions = [{"type": "key", "id": "keys", "actions": keys}]
        self.call("input.performActions", context=self._tab, actions=actions)


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("no Firefox: install firefox-esr")
    lines = (f'user_pref("{name}", {json.dumps(it)});\n' for name, it in PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    environment = {**os.environ, "HOME": str(tmp_path)}
    log = tmp_path / "firefox.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, env=environment, stdout=output, stderr=output, start_new_session=True
        ) as process,
    ):
        try:
            eventually(lambda: "ws://" in log.read_text())
            address = re.search(r"ws://\S+", log.read_text())[0]
            with connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_a_board_is_made_watched_searched_and_moderated(firefox, tmp_path):
    with serving(tmp_path / "boards.db") as server:
        firefox.open(f"{server.url}/#screen=new")
        firefox.press("Lap time")
        firefox.type("board", "laps")
        firefox.press("Review and create")
        firefox.press("Create", "dialog")
        firefox.shows("No scores yet")
        server.client().post("/leaderboards/laps/scores", json=ladder(20))
        firefox.until(
            "document.querySelector('#table').shadowRoot.textContent.includes('16:20.000')"
        )
        firefox.type("q", "player 7" + ENTER)
        firefox.press("Player's page")
        firefox.shows("Accepted")
        firefox.press("Ban")
        firefox.press("Ban", "dialog")
        firefox.shows("Banned here")
        firefox.press("Settings")
        firefox.shows("Close or delete")
        assert server.client().get("/leaderboards/laps/bans").json()["players"] == ["p7"]
        assert firefox.errors == []

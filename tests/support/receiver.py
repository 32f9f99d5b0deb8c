"""A webhook receiver on loopback, which checks signatures with the standard's own package."""

import asyncio
import base64
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

import rankboard
from rankboard.server import webhooks


def secret_of(text):
    return "whsec_" + base64.b64encode(text.encode().ljust(32, b".")).decode()


SECRET = secret_of("first")


class Receiver(ThreadingHTTPServer):
    """`answer` is given each event, and returns a status or else writes its own reply."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.env = {webhooks.URL: self.url, webhooks.SECRET: SECRET}
        self.secret = SECRET
        self.answer = lambda event, handler: 204
        self.tries, self.taken, self.forged = [], [], 0

    def deliver(self, store_url, clock):
        """Do all the upkeep and the deliveries that are due, as `worker --once` does."""

        async def work():
            async with rankboard.connect_async(store_url, clock=clock) as boards:
                await webhooks.Receiver.configured().do_all_due(boards)

        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.env.items():
                patch.setenv(name, value)
            asyncio.run(work())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the sender hung up, or was killed
            super().handle()

    def do_POST(self):
        body, server = self.rfile.read(size := int(self.headers["content-length"])), self.server
        if len(body) < size:
            return
        try:
            event = Webhook(server.secret).verify(body, dict(self.headers))
        except WebhookVerificationError:
            server.forged, status = server.forged + 1, 401
        else:
            assert event["id"] == self.headers["webhook-id"]
            server.tries.append(event)
            if (status := server.answer(event, self)) in range(200, 300):
                server.taken.append(event)
        if status:
            self.send_response(status)
            self.send_header("content-length", "0")
            self.send_header("location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()

"""Plain HTTP to a gateway that a test has started."""

import contextlib
import http.client
import json
from typing import NamedTuple


class Answer(NamedTuple):
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def request(port, method, path, body=None, headers=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
        reply = connection.getresponse()
        return Answer(reply.status, reply.headers, reply.read())


def add_variables(hermes, profile="default", **variables):
    path = hermes.profile_home(profile) / ".env"
    lines = "".join(f"{name}={value}\n" for name, value in variables.items())
    hermes.write(".env", (path.read_text() if path.exists() else "") + lines, profile)

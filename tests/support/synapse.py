"""A real Synapse, and a small client to talk to a bot on it."""

import hashlib
import hmac
import itertools
import json
import os
import subprocess
import urllib.error
import urllib.request
from urllib.parse import quote, urlencode

from support.command import wait_until
from support.ports import free_port
from support.servers import CACHE, answers

PASSWORD = "correct horse battery"
_SECRET = "for-registration"
_AMPLE = {"per_second": 10_000, "burst_count": 10_000}
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Synapse:
    """It federates with nobody and limits no rate. `stop` and `start` keep its data and its port."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._numbers = itertools.count(1)

    def __enter__(self):
        (self.folder / "signing.key").write_text(f"ed25519 a_test {'A' * 43}\n")
        (self.folder / "log.yaml").write_text(json.dumps({"version": 1, "root": {"level": "ERROR"}}))
        (self.folder / "homeserver.yaml").write_text(json.dumps(self._settings()))
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        python, log = CACHE / "synapse/bin/python", self.folder / "synapse.log"
        assert python.exists(), "Synapse is not installed: run scripts/install-counterparts"
        with open(log, "ab") as output:
            argv = [python, "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]
            self._process = subprocess.Popen(argv, cwd=self.folder, stdout=output, stderr=output)
        try:
            wait_until(lambda: self._process.poll() is not None or answers(f"{self.url}/health"), 90)
            assert self._process.poll() is None, f"Synapse did not start:\n{log.read_text()[-3000:]}"
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self._process.kill()
        self._process.wait()

    def new_user(self, name="user"):
        name, nobody, path = f"{name}{next(self._numbers)}", User(self.url), "/_synapse/admin/v1/register"
        nonce = json.loads(nobody.fetch("GET", path))["nonce"]
        mac = hmac.new(_SECRET.encode(), f"{nonce}\0{name}\0{PASSWORD}\0notadmin".encode(), hashlib.sha1).hexdigest()
        fields = {"nonce": nonce, "username": name, "password": PASSWORD, "mac": mac, "displayname": "Tester"}
        made = json.loads(nobody.fetch("POST", path, json.dumps(fields).encode()))
        return User(self.url, made["user_id"], made["access_token"], made["device_id"])

    def _settings(self):
        listener = {"port": self.port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        return {
            "server_name": "localhost",
            "report_stats": False,
            "listeners": [listener | {"resources": [{"names": ["client", "media"]}]}],
            "database": {"name": "sqlite3", "args": {"database": "homeserver.db"}},
            "media_store_path": "media",
            "max_upload_size": "5M",
            "signing_key_path": "signing.key",
            "log_config": "log.yaml",
            "registration_shared_secret": _SECRET,
            "macaroon_secret_key": _SECRET,
            "bcrypt_rounds": 4,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "presence": {"enabled": False},
            **dict.fromkeys(("rc_message", "rc_room_creation", "rc_joins_per_room", "rc_media_create"), _AMPLE),
            "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), _AMPLE),
            "rc_joins": {"local": _AMPLE},
            "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), _AMPLE),
        }


class User:
    def __init__(self, url, user_id="", token="", device=""):
        self.url, self.id, self.token, self.device = url, user_id, token, device

    def fetch(self, method, path, body=None, kind="application/json"):
        headers = {"Content-Type": kind} | ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        try:
            with _OPENER.open(urllib.request.Request(self.url + path, body, headers, method=method), timeout=60) as got:
                return got.read()
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{method} {path}: {error.code} {error.read()}") from None

    def call(self, method, path, fields=None, **query):
        body = None if method == "GET" else json.dumps(fields or {}).encode()
        return json.loads(self.fetch(method, f"/_matrix/client/v3{quote(path)}?{urlencode(query)}", body))

    def new_room(self, *invited, **settings):
        fields = {"preset": "private_chat", "invite": [each.id for each in invited], "is_direct": len(invited) == 1}
        return self.call("POST", "/createRoom", fields | settings)["room_id"]

    def join(self, room):
        self.call("POST", f"/rooms/{room}/join")

    def members(self, room):
        return set(self.call("GET", f"/rooms/{room}/joined_members")["joined"])

    def say(self, room, text, thread=None, **more):
        """Returns the event's id."""
        content = {"msgtype": "m.text", "body": text}
        content |= {"m.relates_to": {"rel_type": "m.thread", "event_id": thread}} if thread else {}
        return self.send(room, content | more)

    def send(self, room, content, kind="m.room.message"):
        return self.call("PUT", f"/rooms/{room}/send/{kind}/{os.urandom(8).hex()}", content)["event_id"]

    def upload(self, data):
        return json.loads(self.fetch("POST", "/_matrix/media/v3/upload", data, "text/plain"))["content_uri"]

    def download(self, address):
        return self.fetch("GET", f"/_matrix/client/v1/media/download/{address.removeprefix('mxc://')}")

    def events(self, room, sender):
        """All that one user has sent there, oldest first."""
        found, query = [], {"dir": "f", "limit": 1000, "filter": json.dumps({"senders": [sender.id]})}
        while (page := self.call("GET", f"/rooms/{room}/messages", **query))["chunk"]:
            found += page["chunk"]
            query["from"] = page["end"]
        return found

    def messages(self, room, sender):
        """Their contents as a client shows them: with edits applied, and without what was deleted."""
        shown = {}
        for event in self.events(room, sender):
            content = event["content"]
            if "m.new_content" in content:
                shown.get(content["m.relates_to"]["event_id"], {}).update(content["m.new_content"])
            elif event["type"] == "m.room.message" and content:
                shown[event["event_id"]] = content | {"event_id": event["event_id"]}
        return list(shown.values())

"""Mattermost's API and WebSocket: numbered events that are replayed, thread roots, pending ids, limits and mentions."""

import json
import mimetypes
import re
import time
import uuid
from dataclasses import dataclass, field

from aiohttp import web

from support.markdown import read_commonmark, shown_by_commonmark
from support.team_chat import Account, RefusalError, TeamChatServer, Wire, fields_of, on_loop

OWNER, STRANGER = "ownerqx7k3m9p2w5z8r4t6y1ab", "strangerk3m9p2w5z8r4t6y1cd"
_REPLAYED = 128
_ROUTES = {
    "GET /users/me": "me",
    r"GET /users/(\w{26})": "user",
    "POST /users/me/typing": "typing",
    "GET /users/me/channels": "channels",
    r"GET /channels/(\w{26})": "channel",
    r"GET /channels/(\w{26})/posts": "history",
    "POST /posts": "send",
    r"GET /posts/(\w{26})": "post",
    r"PUT /posts/(\w{26})/patch": "edit",
    r"DELETE /posts/(\w{26})": "delete",
    "POST /files": "upload",
    r"GET /files/(\w{26})": "download",
    r"GET /files/(\w{26})/info": "file_info",
}


def refusal(status, name):
    return RefusalError(status, {"id": name, "message": "Refused.", "status_code": status})


def too_fast(seconds):
    return RefusalError(429, "limit exceeded", {"X-Ratelimit-Reset": str(seconds)})


def new_id():
    return uuid.uuid4().hex[:26]


def shown_text(message):
    if len(message) > 4000:
        raise refusal(400, "model.post.is_valid.message_length.app_error")
    return shown_by_commonmark(message)


def pings(message):
    prose = "".join(" " if is_code else piece for piece, is_code in read_commonmark(message))
    return bool(re.search(r"(?<![A-Za-z0-9])@\w", prose))


@dataclass
class Connection:
    wire: Wire
    id: str = field(default_factory=new_id)
    events: list = field(default_factory=list)

    def publish(self, name, data):
        self.events.append({"event": name, "data": data, "broadcast": {}, "seq": len(self.events)})
        self.wire.push(self.events[-1])


class Bot(Account):
    def __init__(self, server):
        super().__init__(server)
        self.id, self.token = new_id(), new_id()
        self.channels, self.posts, self.connections, self.pinged = {}, {}, {}, []
        self.queries = []
        """Of each WebSocket that was opened."""
        self.sees_headers = True
        """A proxy may drop them from a WebSocket's request."""
        self._pending, self._described, self._latest = {}, {}, 0

    def new_channel(self, kind="O"):
        name = new_id()
        self.channels[name] = {
            "id": name,
            "type": kind,
            "display_name": "Town Square" * (kind != "D"),
            "last_post_at": 0,
        }
        return name

    @on_loop
    def say(self, text, channel, root="", sender=OWNER, file=None, **more):
        files = [self._keep(*file)["id"]] if file else []
        return self._add({"channel_id": channel, "root_id": root, "message": text, "file_ids": files, **more}, sender)

    @on_loop
    def publish(self, name, data):
        self._publish(name, data)

    @on_loop
    def hang_up(self, *, forgets=False):
        for each in self.connections.values():
            each.wire.close(1001)
        if forgets:
            self.connections.clear()

    def sent(self, channel, root=""):
        here = (each for each in list(self.posts.values()) if (each["channel_id"], each["root_id"]) == (channel, root))
        return [each for each in here if each["user_id"] == self.id and not each["delete_at"]]

    def texts(self, channel, root=""):
        return [shown_text(each["message"]) for each in self.sent(channel, root) if not each["file_ids"]]

    def greet(self, wire, query):
        self.queries.append(dict(query))
        known, number = self.connections.pop(query.get("connection_id"), None), int(query.get("sequence_number", 0))
        if known and len(known.events) - _REPLAYED <= number <= len(known.events):
            known.wire = wire
            for each in known.events[number:]:
                wire.push(each)
        else:
            known = Connection(wire)
            known.publish("hello", {"connection_id": known.id, "server_version": "11.9.0"})
        self.connections[known.id] = known

    def _publish(self, name, data):
        for each in self.connections.values():
            each.publish(name, data)

    def _add(self, fields, sender):
        channel = self._channel({}, fields["channel_id"])
        self._latest = channel["last_post_at"] = now = max(self._latest + 1, time.time_ns() // 10**6)
        post = {"id": new_id(), "create_at": now, "update_at": now, "delete_at": 0, "user_id": sender, "type": ""}
        post |= {"root_id": "", "original_id": "", "props": {}, "file_ids": [], **fields}
        post["metadata"] = {"files": [self._described[each] for each in post["file_ids"]]}
        self.posts[post["id"]] = post
        where = {"channel_type": channel["type"], "channel_display_name": channel["display_name"]}
        self._publish("posted", where | {"post": json.dumps(post)})
        return post

    def _keep(self, name, data):
        self.files[number := new_id()] = data
        kind = mimetypes.guess_type(name)[0] or ""
        self._described[number] = {"id": number, "name": name, "size": len(data), "mime_type": kind}
        return self._described[number]

    def _me(self, fields):
        return {"id": self.id, "username": "hermes", "is_bot": True}

    def _user(self, fields, number):
        return {"id": number, "username": "tester"}

    def _typing(self, fields):
        self._channel({}, fields["channel_id"])
        return {"status": "OK"}

    def _channels(self, fields):
        return list(self.channels.values())

    def _channel(self, fields, number):
        if number not in self.channels:
            raise refusal(403, "api.context.permissions.app_error")
        return self.channels[number]

    def _history(self, fields, channel):
        self._channel({}, channel)
        here = [each for each in self.posts.values() if each["channel_id"] == channel]
        changed = [each for each in here if each["update_at"] > int(fields["since"])][::-1]
        roots = [self.posts[each["root_id"]] for each in changed if each["root_id"]]
        return {"order": [each["id"] for each in changed], "posts": {each["id"]: each for each in changed + roots}}

    def _send(self, fields):
        if earlier := self._pending.get(fields.get("pending_post_id")):
            return earlier
        shown_text(fields["message"])
        root = self.posts.get(fields.get("root_id"), {})
        is_root = root.get("channel_id") == fields["channel_id"] and not (root["root_id"] or root["delete_at"])
        if fields.get("root_id") and not is_root:
            raise refusal(400, "api.post.create_post.root_id.app_error")
        self.pinged += [fields] * pings(fields["message"])
        post = self._add(fields | {"props": fields.get("props", {}) | {"from_bot": "true"}}, self.id)
        self._pending[fields.get("pending_post_id") or post["id"]] = post
        return post

    def _post(self, fields, number):
        if number not in self.posts or self.posts[number]["delete_at"]:
            raise refusal(404, "app.post.get.app_error")
        return self.posts[number]

    def _edit(self, fields, number):
        shown_text(fields["message"])
        (post := self._post({}, number)).update(message=fields["message"], update_at=time.time_ns() // 10**6)
        self._publish("post_edited", {"post": json.dumps(post)})
        return post

    def _delete(self, fields, number):
        self._post({}, number)["delete_at"] = self._latest
        return {"status": "OK"}

    def _upload(self, fields):
        self._channel({}, fields["channel_id"])
        return {"file_infos": [self._keep(*fields["files"])], "client_ids": []}

    def _download(self, fields, number):
        return self.files[number]

    def _file_info(self, fields, number):
        return self._described[number]


class FakeMattermost(TeamChatServer):
    account = Bot

    async def answer(self, request):
        if not request.path.startswith("/api/v4/"):
            return web.Response(text="<!doctype html>", content_type="text/html")
        bot = self._bot_of(request.headers.get("Authorization", "")[len("Bearer ") :])
        if request.path == "/api/v4/websocket":
            return await self._connect(request, bot if bot and bot.sees_headers else None)
        if not bot:
            raise refusal(401, "api.context.session_expired.app_error")
        for route, operation in _ROUTES.items():
            if found := re.fullmatch(route.replace(" ", " /api/v4"), f"{request.method} {request.path}"):
                return await bot.call(operation, await fields_of(request), *found.groups())
        raise refusal(404, "api.context.404.app_error")

    async def _connect(self, request, bot):
        """Only a socket that came with its token in a header can take over an earlier one's events."""
        wire = Wire()

        def hear(frame):
            nonlocal bot
            if frame["action"] != "authentication_challenge":
                wire.push({"status": "OK" if bot else "FAIL", "seq_reply": frame["seq"]})
            elif not bot and (bot := self._bot_of(frame["data"]["token"])):
                wire.push({"status": "OK", "seq_reply": frame["seq"]})
                bot.greet(wire, {})
            elif not bot:
                wire.close()

        if bot:
            bot.greet(wire, request.query)
        return await wire.serve(request, hear)

    def _bot_of(self, token):
        return next((each for each in self.bots if each.token == token), None)

"""Discord's HTTP API and gateway: sessions that resume, nonces, threads, buttons, limits, and who gets pinged."""

import itertools
import json
import mimetypes
import re
import time
from dataclasses import dataclass, field

from support.markdown import shown_by_commonmark
from support.team_chat import Account, RefusalError, TeamChatServer, Wire, fields_of, on_loop

OWNER, STRANGER, SERVER, ROLE = "310000000000918273", "310000000000546372", "410000000000000001", "510000000000000001"
_WHEN = "2026-01-01T00:00:00+00:00"
_CONTENT = 1 << 15
_ROUTES = {
    "GET /users/@me": "me",
    "GET /oauth2/applications/@me": "application",
    "GET /gateway/bot": "gateway",
    r"GET /guilds/\d+/roles": "roles",
    r"GET /guilds/\d+/channels": "channels",
    r"GET /guilds/\d+/threads/active": "threads",
    "POST /users/@me/channels": "direct",
    r"GET /channels/(\d+)": "channel",
    r"GET /channels/(\d+)/messages": "history",
    r"POST /channels/(\d+)/messages": "send",
    r"PATCH /channels/(\d+)/messages/(\d+)": "edit",
    r"DELETE /channels/(\d+)/messages/(\d+)": "delete",
    r"POST /channels/(\d+)/messages/(\d+)/threads": "open_thread",
    r"POST /channels/(\d+)/typing": "typing",
    r"POST /interactions/(\d+)/token-\1/callback": "callback",
}
_counter = itertools.count()


def refusal(status, code, message="Refused"):
    return RefusalError(status, {"code": code, "message": message})


def too_fast(seconds):
    return RefusalError(429, {"message": "You are being rate limited.", "retry_after": seconds, "global": False})


def snowflake():
    return str(int(time.time() * 1000 - 1420070400000) << 22 | next(_counter) % (1 << 22))


def user(number, **more):
    return {"id": number, "username": "tester", "global_name": "Tester", "discriminator": "0", "avatar": None} | more


def shown_text(fields):
    content = fields.get("content") or ""
    if len(content.encode("utf-16-le")) > 2 * 2000:
        raise refusal(400, 50035, "Invalid Form Body")
    return shown_by_commonmark(content)


def pings(fields):
    """Unless it is told otherwise, on an edit too, Discord pings all that the text names."""
    allowed = fields.get("allowed_mentions")
    return bool(any(allowed.values()) if allowed else re.search(r"@everyone|@here|<@", fields.get("content") or ""))


@dataclass
class Session:
    id: str
    wire: Wire
    events: list = field(default_factory=list)

    def dispatch(self, name, data):
        self.events.append({"op": 0, "s": len(self.events) + 1, "t": name, "d": data})
        self.wire.push(self.events[-1])


class Bot(Account):
    def __init__(self, server):
        super().__init__(server)
        self.me = user(snowflake(), username="hermes", global_name=None, bot=True)
        self.token = f"token-of-{self.me['id']}.abcdef.ghijklmnop"
        self.channels, self.messages, self.sessions = {}, [], {}
        self.frames, self.wires, self.pinged = [], [], []
        self.may_read_content = self.may_read_history = self.answers_heartbeats = True
        self.heartbeat_ms, self.logins_left = 41250, 1000
        self._nonces = {}

    def new_channel(self, name="general", **more):
        channel = {"id": snowflake(), "type": 0, "guild_id": SERVER, "name": name, "position": 0} | more
        self.channels[channel["id"]] = channel
        return channel["id"]

    def new_direct(self, person):
        number = snowflake()
        self.channels[number] = {"id": number, "type": 1, "recipients": [user(person)]}
        return number

    def new_thread(self, parent, **more):
        state = {"archived": False, "auto_archive_duration": 1440, "archive_timestamp": _WHEN}
        counts = {"message_count": 0, "member_count": 1, "owner_id": OWNER}
        return self.new_channel(type=11, parent_id=parent, thread_metadata=state, **counts, **more)

    @on_loop
    def say(self, text, channel, sender=OWNER, file=None, **more):
        named = [self.me if each == self.me["id"] else user(each) for each in re.findall(r"<@!?(\d+)>", text)]
        mentions = {"mentions": named, "mention_roles": re.findall(r"<@&(\d+)>", text)}
        return self._add(channel, user(sender), text, file, mentions | more)

    @on_loop
    def dispatch(self, name, data):
        self._dispatch(name, data)

    def press(self, message, label, sender=OWNER):
        key = next(key for row in message["components"] for key in row["components"] if key["label"] == label)
        data = {"custom_id": key["custom_id"], "component_type": 2}
        return self.interact(3, data, message["channel_id"], sender, message=message)

    def interact(self, kind, data, channel, sender=OWNER, **more):
        number, place = snowflake(), self.channels[channel]
        member = {"user": user(sender), "roles": [], "joined_at": _WHEN, "flags": 0}
        event = {"id": number, "token": f"token-{number}", "type": kind, "data": data, "version": 1, **more}
        event |= {"application_id": self.me["id"], "attachment_size_limit": 20 << 20}
        event |= {"channel_id": channel, "channel": place}
        event |= {"guild_id": SERVER, "member": member} if "guild_id" in place else {"user": user(sender)}
        self.dispatch("INTERACTION_CREATE", event)
        return event

    @on_loop
    def push(self, frame):
        self.wires[-1].push(frame)

    @on_loop
    def hang_up(self, code, *, forgets=False):
        self.wires[-1].close(code)
        if forgets:
            self.sessions.clear()

    def sent(self, channel):
        return [each for each in self.messages if each["channel_id"] == channel and each["author"] == self.me]

    def texts(self, channel):
        return [shown_text(each) for each in self.sent(channel) if not each["attachments"]]

    def ops(self, op):
        return [each["d"] for each in self.frames if each["op"] == op]

    async def connect(self, request):
        self.wires.append(wire := Wire())
        wire.push({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}, "s": None, "t": None})
        if (request.query.get("v"), request.query.get("encoding")) != ("10", "json"):
            wire.close(4012)
        try:
            return await wire.serve(request, lambda frame: self._hear(wire, frame))
        finally:
            if wire.closed_with in (1000, 1001):
                self.sessions = {name: each for name, each in self.sessions.items() if each.wire is not wire}

    def _hear(self, wire, frame):
        self.frames.append(frame)
        op, data = frame["op"], frame["d"]
        if op == 1:
            if self.answers_heartbeats:
                wire.push({"op": 11})
        elif op not in (2, 6):
            wire.close(4001)
        elif data["token"] != self.token:
            wire.close(4004)
        elif op == 2:
            self._identify(wire, data)
        elif session := self.sessions.get(data["session_id"]):
            session.wire = wire
            for each in session.events[data["seq"] :]:
                wire.push(each)
            session.dispatch("RESUMED", {})
        else:
            wire.push({"op": 9, "d": False})

    def _identify(self, wire, data):
        self.logins_left -= 1
        if data["intents"] & _CONTENT and not self.may_read_content:
            wire.close(4014)
            return
        assert all(data["intents"] & each for each in (1 << 9, 1 << 12, _CONTENT)) and data["properties"]
        session = Session(snowflake(), wire)
        self.sessions[session.id] = session
        servers = [{"id": SERVER, "unavailable": True}]
        ready = {"v": 10, "user": self.me, "guilds": servers, "application": {"id": self.me["id"], "flags": 0}}
        session.dispatch("READY", ready | {"session_id": session.id, "resume_gateway_url": self._socket_url()})

    def _socket_url(self):
        return f"{self.origin.replace('http', 'ws', 1)}/socket/{self.me['id']}"

    def _dispatch(self, name, data):
        for session in self.sessions.values():
            session.dispatch(name, data)

    def _add(self, channel, author, content, file, more):
        message = {"id": snowflake(), "channel_id": channel, "author": author, "content": content, "type": 0}
        message |= {"timestamp": _WHEN, "edited_timestamp": None, "tts": False, "pinned": False, "embeds": []}
        message |= {"mention_everyone": False, "mentions": [], "mention_roles": [], "attachments": [], **more}
        if file:
            self.files[number := snowflake()] = file[1]
            url = f"{self.origin}/attachments/{self.me['id']}/{number}"
            described = {"id": number, "filename": file[0], "size": len(file[1]), "url": url, "proxy_url": url}
            message["attachments"] = [described | {"content_type": mimetypes.guess_type(file[0])[0]}]
        self.messages.append(message)
        self.channels[channel]["last_message_id"] = message["id"]
        self._dispatch(
            "MESSAGE_CREATE", message | {"guild_id": SERVER} if "guild_id" in self.channels[channel] else message
        )
        return message

    def _me(self, fields):
        return self.me

    def _application(self, fields):
        about = {"id": self.me["id"], "name": "Hermes", "description": "", "icon": None, "verify_key": ""}
        return about | {"bot_public": False, "bot_require_code_grant": False, "owner": user(OWNER)}

    def _gateway(self, fields):
        limit = {"total": 1000, "remaining": self.logins_left, "reset_after": 7_200_000, "max_concurrency": 1}
        return {"url": self._socket_url(), "shards": 1, "session_start_limit": limit}

    def _roles(self, fields):
        return [{"id": SERVER, "name": "@everyone"}, {"id": ROLE, "name": "hermes", "tags": {"bot_id": self.me["id"]}}]

    def _channels(self, fields):
        return [each for each in self.channels.values() if each["type"] == 0]

    def _threads(self, fields):
        return {"threads": [each for each in self.channels.values() if each["type"] == 11], "members": []}

    def _direct(self, fields):
        person = fields["recipient_id"]
        found = (name for name, each in self.channels.items() if each.get("recipients") == [user(person)])
        return self.channels[next(found, None) or self.new_direct(person)]

    def _channel(self, fields, channel):
        if channel not in self.channels:
            raise refusal(404, 10003, "Unknown Channel")
        return self.channels[channel]

    def _history(self, fields, channel):
        self._channel(fields, channel)
        if not 0 < (limit := int(fields.get("limit", 50))) <= 100:
            raise refusal(400, 50035, "Invalid Form Body")
        later = [
            each for each in self.messages if each["channel_id"] == channel and int(each["id"]) > int(fields["after"])
        ]
        return later[:limit][::-1]

    def _send(self, fields, channel):
        self._channel(fields, channel)
        file, fields = (
            fields.get("files[0]"),
            json.loads(fields["payload_json"]) if "payload_json" in fields else fields,
        )
        nonce, rows = str(fields.get("nonce", "")), fields.get("components", [])
        keys = [key for row in rows for key in row["components"]]
        is_crowded = len(rows) > 5 or any(len(row["components"]) > 5 for row in rows)
        if len(nonce) > 25 or is_crowded or any(len(key["label"]) > 80 or len(key["custom_id"]) > 100 for key in keys):
            raise refusal(400, 50035, "Invalid Form Body")
        if not (shown_text(fields) or file or fields["content"].strip()):
            raise refusal(400, 50006, "Cannot send an empty message")
        if file and len(file[1]) > 20 << 20:
            raise refusal(413, 40005, "Request entity too large")
        if "message_reference" in fields and not self.may_read_history:
            raise refusal(403, 160002, "Cannot reply without permission to read message history")
        if not (fields.get("enforce_nonce") and nonce in self._nonces):
            self.pinged += [fields] * pings(fields)
            kept = {name: fields[name] for name in ("components", "flags") if name in fields}
            self._nonces[nonce] = self._add(channel, self.me, fields.get("content") or "", file, kept)
        return self._nonces[nonce]

    def _edit(self, fields, channel, number):
        shown_text(fields)
        self.pinged += [fields] * pings(fields)
        (message := self._find(channel, number)).update(content=fields["content"], flags=fields.get("flags", 0))
        return message

    def _delete(self, fields, channel, number):
        self.messages.remove(self._find(channel, number))

    def _open_thread(self, fields, channel, number):
        self._find(channel, number)
        if number in self.channels:
            raise refusal(400, 160004, "A thread has already been created for this message")
        if self.channels[channel]["type"] != 0 or not 0 < len(fields["name"]) <= 100:
            raise refusal(400, 50024, "Cannot execute action on this channel type")
        return self.channels[self.new_thread(channel, id=number, name=fields["name"])]

    def _typing(self, fields, channel):
        self._channel(fields, channel)

    def _callback(self, fields, number):
        assert fields["type"] in (4, 5, 6, 7)

    def _find(self, channel, number):
        for message in self.messages:
            if (message["channel_id"], message["id"]) == (channel, number):
                return message
        raise refusal(404, 10008, "Unknown Message")


class FakeDiscord(TeamChatServer):
    account = Bot

    async def answer(self, request):
        if found := re.fullmatch(r"/(socket|attachments)/(\d+)/?(\d*)", request.path):
            bot = next(each for each in self.bots if each.me["id"] == found[2])
            return await bot.connect(request) if found[1] == "socket" else bot.files[found[3]]
        if not request.headers.get("User-Agent", "").startswith("DiscordBot ("):
            raise refusal(403, 40333, "internal network error")
        for bot in self.bots:
            if request.headers.get("Authorization") == f"Bot {bot.token}":
                for route, operation in _ROUTES.items():
                    if found := re.fullmatch(route.replace(" ", " /api/v10"), f"{request.method} {request.path}"):
                        return await bot.call(operation, await fields_of(request), *found.groups())
                raise refusal(404, 0, "404: Not Found")
        raise refusal(401, 0, "401: Unauthorized")

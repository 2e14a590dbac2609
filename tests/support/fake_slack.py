"""Slack's Web API and Socket Mode: two tokens, one-use addresses, envelopes that are repeated, blocks and uploads."""

import contextlib
import html
import itertools
import json
import mimetypes
import re
import time
import uuid

from aiohttp import web

from support.team_chat import Account, RefusalError, TeamChatServer, Wire, fields_of, on_loop

OWNER, STRANGER, TEAM = "U0918273645", "U0546372819", "T0123456789"
SCOPES = {
    "assistant.threads.setStatus": "assistant:write",
    "chat.delete": "chat:write",
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.history": "channels:history",
    "conversations.info": "channels:read",
    "conversations.replies": "channels:history",
    "files.completeUploadExternal": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "users.conversations": "channels:read",
    "users.info": "users:read",
}
_READ_NO_JSON = ("conversations.", "users.", "files.info", "files.getUploadURLExternal")
_STYLES = {"bold", "italic", "strike", "code"}
_numbers = itertools.count(1_000_000_000)


def refusal(error, **more):
    return RefusalError(200, {"ok": False, "error": error, **more})


def too_fast(seconds):
    return RefusalError(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": str(seconds)})


def pings(fields):
    named = re.search(r"<[!@]", fields.get("text", ""))
    return bool(
        named or fields.get("link_names") or re.search(r'"type": "(user|usergroup|broadcast)"', json.dumps(fields))
    )


def shown_text(fields):
    """Blocks take the place of the text."""
    if len(fields.get("text", "").encode()) > 4000:
        raise refusal("msg_too_long")
    if not fields.get("blocks"):
        return html.unescape(fields.get("text", ""))
    parts = [part for block in fields["blocks"] if block["type"] == "rich_text" for part in block["elements"]]
    pieces = [piece for part in parts for piece in part["elements"]]
    is_valid = all(part["type"].startswith("rich_text_") and part["elements"] for part in parts)
    is_valid &= all(each["text"] and set(each.get("style", ())) <= _STYLES for each in pieces)
    is_valid &= all(len(key["text"]["text"]) <= 75 for key in buttons(fields)) and len(buttons(fields)) <= 25
    if not is_valid:
        raise refusal("invalid_blocks")
    return "".join(each["text"] for each in pieces).strip()


def buttons(message):
    return [key for block in message.get("blocks", ()) if block["type"] == "actions" for key in block["elements"]]


class Bot(Account):
    def __init__(self, server):
        super().__init__(server)
        number = next(_numbers)
        self.id, self.bot_id = f"U{number}", f"B{number}"
        self.token, self.app_token = f"xoxb-{number}-abcdefghijklmnop", f"xapp-1-A{number}-qrstuvwxyzabcdef"
        self.scopes = set(SCOPES.values())
        self.channels, self.messages, self.wires, self.pinged, self.tickets = {}, [], [], [], set()
        self.unacknowledged, self.statuses = {}, {}
        self.page_size = 200
        self._described, self._latest = {}, 0

    def new_channel(self, kind="C"):
        name = f"{kind}{next(_numbers)}"
        self.channels[name] = {"id": name, "name": "general", "is_im": kind == "D"}
        return name

    @on_loop
    def say(self, text, channel, thread=None, sender=OWNER, file=None, **more):
        """`text` is in Slack's markup. A mention comes as two events."""
        more |= {"subtype": "file_share", "files": [self._keep(*file)]} if file else {}
        message = self._add(channel, thread, {"user": sender, "text": text, **more})
        if f"<@{self.id}>" in text and not channel.startswith("D"):
            self._publish(message | {"type": "app_mention", "channel": channel})
        return message

    @on_loop
    def publish(self, event):
        self._publish(event)

    @on_loop
    def offer(self, kind, payload):
        self._offer(kind, payload)

    def press(self, message, label, sender=OWNER):
        key = next(each for each in buttons(message) if each["text"]["text"] == label)
        payload = {"type": "block_actions", "user": {"id": sender}, "channel": {"id": message["channel"]}}
        payload |= {"container": {"type": "message", "message_ts": message["ts"]}, "message": message}
        self.offer("interactive", payload | {"actions": [key | {"action_ts": f"{time.time():.6f}"}]})
        return True

    @on_loop
    def push(self, frame):
        self.wires[-1].push(frame)

    @on_loop
    def hang_up(self):
        self.wires[0].close()

    def sent(self, channel, thread=None):
        here = (each for each in self.messages if (each["channel"], each.get("thread_ts")) == (channel, thread))
        return [each for each in here if each.get("bot_id") == self.bot_id]

    def texts(self, channel, thread=None):
        return [shown_text(each) for each in self.sent(channel, thread) if "files" not in each]

    async def connect(self, request, ticket):
        self.tickets.remove(ticket)
        self.wires.append(wire := Wire())
        wire.push({"type": "hello", "num_connections": len(self.wires), "connection_info": {"app_id": "A1"}})
        for envelope in self.unacknowledged.values():
            wire.push(envelope | {"retry_attempt": 1, "retry_reason": "timeout"})
        try:
            return await wire.serve(request, self._acknowledge)
        finally:
            self.wires.remove(wire)

    def _acknowledge(self, frame):
        with contextlib.suppress(TypeError):  # It echoes an id that a test has spoilt.
            self.unacknowledged.pop(frame["envelope_id"], None)

    def _offer(self, kind, payload):
        """To one socket only, the oldest. With none open it is gone: a test does not wait minutes for a retry."""
        envelope = {"envelope_id": str(uuid.uuid4()), "type": kind, "payload": payload}
        if self.wires:
            self.unacknowledged[envelope["envelope_id"]] = envelope
            self.wires[0].push(envelope | {"accepts_response_payload": kind != "events_api"})

    def _publish(self, event):
        payload = {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{next(_numbers)}", "event": event}
        self._offer("events_api", payload)

    def _add(self, channel, thread, fields):
        self._conversations_info({"channel": channel})
        self._latest = max(self._latest + 1, time.time_ns() // 1000)
        message = {"type": "message", "channel": channel, "ts": f"{self._latest // 10**6}.{self._latest % 10**6:06}"}
        if thread:
            message |= {"thread_ts": thread, "parent_user_id": self._find({"channel": channel, "ts": thread})["user"]}
        self.messages.append(message := message | fields)
        self._publish(message | {"channel_type": "im" if channel.startswith("D") else "channel"})
        return message

    def _keep(self, name, data):
        self.files[number := f"F{next(_numbers)}"] = data
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        url = f"{self.origin}/files-pri/{number}"
        self._described[number] = {"id": number, "name": name, "mimetype": kind, "size": len(data), "url_private": url}
        return self._described[number]

    def _find(self, fields):
        for message in self.messages:
            if (message["channel"], message["ts"]) == (fields["channel"], fields["ts"]):
                return message
        raise refusal("message_not_found")

    def _as_mine(self, fields):
        if not shown_text(fields):
            raise refusal("no_text")
        self.pinged += [fields] * pings(fields)
        return {"user": self.id, "bot_id": self.bot_id} | {
            key: fields[key] for key in ("text", "blocks") if key in fields
        }

    def _page(self, fields, messages, name="messages"):
        start = int(fields.get("cursor") or 0)
        end = start + min(int(fields.get("limit", 100)), self.page_size)
        page = [{key: value for key, value in each.items() if key != "channel"} for each in messages[start:end]]
        has_more = end < len(messages)
        return {name: page, "has_more": has_more, "response_metadata": {"next_cursor": str(end) * has_more}}

    def _auth_test(self, fields):
        return {"user": "hermes", "user_id": self.id, "bot_id": self.bot_id, "team_id": TEAM}

    def _apps_connections_open(self, fields):
        self.tickets.add(ticket := uuid.uuid4().hex)
        return {"url": f"{self.origin.replace('http', 'ws', 1)}/link/?ticket={ticket}"}

    def _users_info(self, fields):
        return {"user": {"id": fields["user"], "real_name": "Tester", "profile": {"display_name": ""}}}

    def _users_conversations(self, fields):
        kinds = fields.get("types", "public_channel").split(",")
        found = [each for each in self.channels.values() if ("im" if each["is_im"] else "public_channel") in kinds]
        return self._page(fields, found, "channels")

    def _conversations_info(self, fields):
        if fields["channel"] not in self.channels:
            raise refusal("channel_not_found")
        return {"channel": self.channels[fields["channel"]]}

    def _conversations_history(self, fields):
        self._conversations_info(fields)
        found = []
        for each in self.messages:
            is_later = float(each["ts"]) > float(fields.get("oldest", 0))
            if each["channel"] == fields["channel"] and is_later and "thread_ts" not in each:
                replies = sum(other.get("thread_ts") == each["ts"] for other in self.messages)
                found.insert(0, each | {"thread_ts": each["ts"], "reply_count": replies} if replies else each)
        return self._page(fields, found)

    def _conversations_replies(self, fields):
        replies = (each for each in self.messages if each.get("thread_ts") == fields["ts"])
        later = [each for each in replies if float(each["ts"]) > float(fields.get("oldest", 0))]
        return self._page(fields, [self._find(fields) | {"thread_ts": fields["ts"]}, *later])

    def _chat_postMessage(self, fields):  # noqa: N802 (Slack's name)
        message = self._add(fields["channel"], fields.get("thread_ts"), self._as_mine(fields))
        self.statuses.pop(fields.get("thread_ts"), None)
        return {"channel": fields["channel"], "ts": message["ts"], "message": message}

    def _chat_update(self, fields):
        (message := self._find(fields)).update(self._as_mine(fields))
        changed = {"type": "message", "subtype": "message_changed", "message": message, "ts": f"{time.time():.6f}"}
        self._publish(changed | {"channel": fields["channel"]})
        return {"channel": fields["channel"], "ts": fields["ts"]}

    def _chat_delete(self, fields):
        self.messages.remove(self._find(fields))
        return {}

    def _assistant_threads_setStatus(self, fields):  # noqa: N802
        self.statuses[fields["thread_ts"]] = fields["status"]
        return {}

    def _files_info(self, fields):
        return {"file": self._described[fields["file"]]}

    def _files_getUploadURLExternal(self, fields):  # noqa: N802
        if int(fields["length"]) < 1:
            raise refusal("invalid_arguments")
        file = self._keep(fields["filename"], b"")
        file["size"] = int(fields["length"])
        return {"file_id": file["id"], "upload_url": f"{self.origin}/upload/{file['id']}"}

    def _files_completeUploadExternal(self, fields):  # noqa: N802
        named = json.loads(fields["files"]) if isinstance(fields["files"], str) else fields["files"]
        files = [self._described[each["id"]] for each in named]
        if any(each["size"] != len(self.files[each["id"]]) for each in files):
            raise refusal("file_not_found")
        shared = {"user": self.id, "bot_id": self.bot_id, "subtype": "file_share", "text": "", "files": files}
        self._add(fields["channel_id"], fields.get("thread_ts"), shared)
        return {"files": files}


class FakeSlack(TeamChatServer):
    account = Bot

    async def answer(self, request):
        _, area, name = request.path.split("/", 2)
        token, ticket = request.headers.get("Authorization", "").removeprefix("Bearer "), request.query.get("ticket")
        for bot in self.bots:
            if area == "link" and ticket in bot.tickets:
                return await bot.connect(request, ticket)
            if area == "upload" and name in bot.files:
                bot.files[name] = await request.read()
                return b"OK"
            if area == "files-pri" and name in bot.files:
                may_read = token == bot.token and "files:read" in bot.scopes
                return bot.files[name] if may_read else web.Response(text="<p>Sign in", content_type="text/html")
            if area == "api" and token in (bot.token, bot.app_token):
                return {"ok": True} | await _call(bot, name, token, request)
        raise refusal("invalid_auth") if area == "api" else RefusalError(404, {})


async def _call(bot, method, token, request):
    if method not in (*SCOPES, "auth.test", "apps.connections.open"):
        raise refusal("unknown_method")
    if (token == bot.app_token) != (method == "apps.connections.open"):
        raise refusal("not_allowed_token_type")
    if method in SCOPES and SCOPES[method] not in bot.scopes:
        raise refusal("missing_scope", needed=SCOPES[method])
    if method.startswith(_READ_NO_JSON) and request.content_type == "application/json":
        raise refusal("invalid_arguments")
    return await bot.call(method, await fields_of(request))

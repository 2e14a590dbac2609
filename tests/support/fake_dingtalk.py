"""DingTalk's Stream and APIs: one-use tickets, reply addresses that expire, errors inside HTTP 200, and no replay."""

import contextlib
import itertools
import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

from aiohttp import web

from support.background_server import BackgroundServer
from support.markdown import shown_by_commonmark

TOPIC = "/v1.0/im/bot/messages/get"
TEMPLATE = "a-template.schema"
_KINDS = {"sampleText": "text", "sampleMarkdown": "markdown", "sampleImageMsg": "image", "sampleFile": "file"}


class RefusalError(Exception):
    """A number is an error of the older API."""

    def __init__(self, code, message="refused", status=400):
        is_old = isinstance(code, int)
        body = {"errcode": code, "errmsg": message} if is_old else {"code": code, "message": message}
        self.response = web.json_response(body, status=200 if is_old else status)


def shown_text(kind, content):
    source = content["content"] if kind == "text" else content["text"]
    if len(source) > 5000 or len(json.dumps(content, ensure_ascii=False).encode()) > 15_000:
        raise RefusalError(460101, "message too long")
    if not source.strip() or (kind == "markdown" and not content["title"]):
        raise RefusalError(400402, "a parameter is missing")
    return source if kind == "text" else shown_by_commonmark(source)


@dataclass
class Sent:
    chat: str
    route: str
    kind: str
    content: dict
    text: str = ""
    file: tuple | None = None
    is_finished: bool = True

    @property
    def buttons(self):
        links = re.findall(
            r"\[(.*)\]\(dtmd://dingtalkclient/sendMessage\?content=(\S+)\)", self.content.get("text", "")
        )
        return {label: unquote(text) for label, text in links}


class Robot:
    def __init__(self, server, number):
        self.id, self.secret = f"ding{number:016}", f"secret-of-robot-{number}"
        self.tokens, self.tickets, self.members = set(), set(), set()
        self.sent = []
        self.sessions = {}
        self.acknowledged = {}
        self.connections = 0
        self.faults = defaultdict(list)
        """For a route: what its next calls meet. A refusal is raised, and a dictionary is the answer."""
        self._server, self._ids, self._socket, self._host = server, itertools.count(1), None, ""
        self._files, self._cards, self._repeats = {}, {}, []

    def say(self, content, user, group=None, kind="text", lasts=5400, **more):
        """A user whose id begins with `$` is from another organisation."""
        session, now = self.new("session"), time.time()
        self.sessions[session] = group or user, now + lasts
        message = {
            "msgId": self.new("msg"),
            "msgtype": kind,
            "text" if kind == "text" else "content": {"content": content} if isinstance(content, str) else content,
            "conversationId": group or "cidOfAPrivateChat==",
            "conversationType": "2" if group else "1",
            "senderId": user if user[0] == "$" else f"$:LWCP_v1:${user[::-1]}",
            "senderNick": "Tester",
            "robotCode": self.id,
            "createAt": int(now * 1000),
            "sessionWebhook": f"http://{self._host}/robot/sendBySession?session={session}",
            "sessionWebhookExpiredTime": int((now + lasts) * 1000),
        }
        if user[0] != "$":
            message["senderStaffId"] = user
            self.members.add(user)
        message |= {"conversationTitle": "Team", "isInAtList": True} if group else {}
        self.push("CALLBACK", TOPIC, message | more)
        return message | more

    def push(self, kind, topic, data):
        """It is lost if nobody is connected."""
        self._server.run(self._push(kind, topic, data, name := self.new("frame")))
        return name

    def repeat_later(self, message):
        self._repeats.append(message)

    def keep(self, data, name=""):
        self._files[code := self.new("@media")] = name, data
        return code

    def texts(self, chat):
        return [each.text for each in self.sent if each.chat == chat and not each.file]

    def new(self, kind):
        return f"{kind}-{self.id}-{next(self._ids)}"

    async def hold(self, request):
        self.tickets.remove(request.query["ticket"])
        self._host = request.host  # Before the handshake: a test may speak as soon as the gateway has seen that.
        await (socket := web.WebSocketResponse()).prepare(request)
        self._socket, self.connections = socket, self.connections + 1
        while self._repeats:
            await self._push("CALLBACK", TOPIC, self._repeats.pop(), self.new("frame"))
        async for each in socket:
            if (answer := each.json())["code"] == 200:
                with contextlib.suppress(TypeError):  # It echoes a frame that a test has spoilt.
                    self.acknowledged[answer["headers"]["messageId"]] = json.loads(answer["data"])
        return socket

    def call(self, request, body):
        route = request.path.rpartition("/")[2]
        if isinstance(fault := self.faults[route].pop(0) if self.faults[route] else None, Exception):
            raise fault
        return fault or self._answer(request, route, body)

    def _answer(self, request, route, body):
        match request.method, request.path:
            case "POST", "/robot/sendBySession":
                chat, expires_at = self.sessions[request.query["session"]]
                if time.time() > expires_at:
                    raise RefusalError(300001, "session expired")
                self._show(chat, route, body["msgtype"], body[body["msgtype"]])
                return {"errcode": 0, "errmsg": "ok"}
            case "POST", "/v1.0/robot/oToMessages/batchSend" | "/v1.0/robot/groupMessages/send":
                (chat,) = body["userIds"] if route == "batchSend" else [body["openConversationId"]]
                assert body["robotCode"] == self.id
                if route == "batchSend" and chat not in self.members:
                    return {"processQueryKey": "key", "invalidStaffIdList": [chat]}
                self._show(chat, route, _KINDS[body["msgKey"]], json.loads(body["msgParam"]))
                return {"processQueryKey": "key"}
            case "POST", "/media/upload":
                if not 0 < len(data := body["media"].file.read()) <= 20 << 20:
                    raise RefusalError(40006, "the file's size is not allowed")
                return {"errcode": 0, "type": body["type"], "media_id": self.keep(data, body["media"].filename)}
            case "POST", "/v1.0/robot/messageFiles/download" if body["robotCode"] == self.id:
                return {
                    "downloadUrl": f"http://{request.host}/file/{self.id}/{body['downloadCode']}?Signature=a%2Bb%3D"
                }
            case "POST", "/v1.0/card/instances/createAndDeliver":
                return self._deliver_card(body)
            case "PUT", "/v1.0/card/streaming" if body["guid"] and body["isFull"] and body["key"] == "content":
                card = self._cards[body["outTrackId"]]
                card.text, card.is_finished = shown_by_commonmark(body["content"]), body["isFinalize"]
                return {"success": True, "result": True}
        raise RefusalError("InvalidAction.NotFound", status=404)

    def download(self, code):
        return self._files[code][1]

    def _deliver_card(self, body):
        space, chat = re.fullmatch(r"dtv1\.card//IM_(GROUP|ROBOT)\.(.+)", body["openSpaceId"]).groups()
        if body["cardTemplateId"] != TEMPLATE:
            raise RefusalError("param.templateNotExist")
        wanted = {"robotCode": self.id} if space == "GROUP" else {"spaceType": "IM_ROBOT"}
        assert body[f"im{space.title()}OpenDeliverModel"] == wanted and body[f"im{space.title()}OpenSpaceModel"]
        self._cards[body["outTrackId"]] = card = Sent(chat, "card", "card", {}, is_finished=False)
        self.sent.append(card)
        return {"success": True, "result": {"deliverResults": [{"success": True}]}}

    def _show(self, chat, route, kind, content):
        sent = Sent(chat, route, kind, content)
        if kind in ("image", "file"):
            name, data = self._files[content.get("photoURL") or content["mediaId"]]
            sent.file = content.get("fileName", name), data
        else:
            sent.text = shown_text(kind, content)
        self.sent.append(sent)

    async def _push(self, kind, topic, data, name):
        headers = {"messageId": name, "topic": topic, "contentType": "application/json", "time": "1"}
        frame = {"specVersion": "1.0", "type": kind, "headers": headers, "data": json.dumps(data)}
        with contextlib.suppress(ConnectionError):
            if self._socket is not None:
                await self._socket.send_json(frame)


class FakeDingTalk(BackgroundServer):
    def __init__(self):
        self.robots = {}

    def new_robot(self):
        robot = Robot(self, len(self.robots))
        self.robots[robot.id] = robot
        return robot

    async def handle(self, request):
        try:
            if request.path == "/connect":
                return await self._having("tickets", request.query["ticket"], "invalidTicket").hold(request)
            if request.path.startswith("/file/") and request.query["Signature"] == "a+b=":
                _, _, robot, code = request.path.split("/")
                return web.Response(body=self.robots[robot].download(code))
            is_form = request.content_type == "multipart/form-data"
            body = await (request.clone(client_max_size=30 << 20).post() if is_form else request.json())
            return web.json_response(self._answer(request, body))
        except RefusalError as refusal:
            return refusal.response

    def _answer(self, request, body):
        match request.path:
            case "/v1.0/gateway/connections/open":
                robot = self._log_in(
                    body["clientId"], body["clientSecret"], RefusalError("authFailed", "鉴权失败", 401)
                )
                assert {"type": "CALLBACK", "topic": TOPIC} in body["subscriptions"]
                robot.tickets.add(ticket := robot.new("ticket+/="))
                return {"endpoint": f"ws://{request.host}/connect", "ticket": ticket}
            case "/v1.0/oauth2/accessToken":
                robot = self._log_in(body["appKey"], body["appSecret"], RefusalError("invalidClientIdOrSecret"))
                robot.tokens.add(token := robot.new("token"))
                return {"accessToken": token, "expireIn": 7200}
            case "/robot/sendBySession":
                robot = self._having("sessions", request.query["session"], 300001)
            case "/media/upload":
                robot = self._having("tokens", request.query["access_token"], 40014)
            case _:
                robot = self._having("tokens", request.headers["x-acs-dingtalk-access-token"], "InvalidAuthentication")
        return robot.call(request, body)

    def _having(self, kind, name, code):
        for robot in self.robots.values():
            if name in getattr(robot, kind):
                return robot
        raise RefusalError(code, "it is not valid")

    def _log_in(self, name, secret, refusal):
        if name not in self.robots or self.robots[name].secret != secret:
            raise refusal
        return self.robots[name]

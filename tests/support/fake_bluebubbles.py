"""A BlueBubbles server, with the rows of its Mac's Messages. Its webhooks are tried once."""

import itertools
import json
import os
import re
import time
import uuid

from aiohttp import web

from support.background_server import BackgroundServer
from support.calling_back import Caller

_FLAGS = "isDelayed isAutoReply isSystemMessage isServiceMessage isForward isArchived hasDdResults hasPayloadData"


class RefusalError(Exception):
    def __init__(self, status, message, kind="Validation Error"):
        self.body = {"status": status, "message": "Error", "error": {"type": kind, "message": message}}


def shown_text(text):
    assert 0 < len(text.encode("utf-16-le")) // 2 <= 4000
    return text


def _with_only(row, wanted):
    return row | {name: [] for name in ("chats", "attachments") if name not in wanted}


class FakeBlueBubbles(BackgroundServer):
    def __init__(self):
        self.password, self.has_private_api, self.caller = f"p&ss +{os.urandom(6).hex()}", False, Caller(False)
        self.rows, self.files, self.webhooks, self.faults, self.signs = [], {}, {}, [], []
        self.mirrored = set()
        """Chats with oneself, where what is sent also arrives."""
        self._ids = itertools.count(1)

    def add(self, chat, sender, text, file=None, **more):
        row = {"originalROWID": next(self._ids), "guid": str(uuid.uuid4()).upper(), "text": text, "attachments": []}
        row |= dict.fromkeys(_FLAGS.split(), False) | {"handleId": 1, "otherHandle": 0, "itemType": 0, "error": 0}
        row |= {"dateCreated": int(time.time() * 1000), "isFromMe": not sender, "associatedMessageGuid": None}
        row["handle"] = sender and {"originalROWID": 1, "address": sender, "service": "iMessage"}
        row["chats"] = [{"guid": chat, "chatIdentifier": chat.rpartition(";")[2], "style": 43 if ";+;" in chat else 45}]
        if file:
            self.files[guid := f"at_0_{uuid.uuid4()}"] = file[1]
            about = {"guid": guid, "originalROWID": 1, "uti": "public.data", "transferName": file[0]}
            about |= dict.fromkeys(("isOutgoing", "hideAttachment", "isSticker", "hasLivePhoto"), False)
            row["attachments"] = [about | {"totalBytes": len(file[1]), "transferState": 5}]
        self.rows.append(row := row | more)
        self.ring(row)
        return row

    def ring(self, row):
        for each in list(self.webhooks.values()):
            self.caller.post(each["url"], json.dumps({"type": "new-message", "data": row}), {})

    def sent_to(self, chat):
        return [each for each in self.rows if each["isFromMe"] and each["chats"][0]["guid"] == chat]

    async def handle(self, request):
        try:
            if request.query.get("password") != self.password:
                raise RefusalError(401, "Unauthorized", "Authentication Error")
            data = await self._answer(request)
        except RefusalError as refusal:
            return web.json_response(refusal.body, status=refusal.body["status"], headers={"Retry-After": "1"})
        return web.Response(body=data) if isinstance(data, bytes) else web.json_response({"status": 200, "data": data})

    async def _answer(self, request):
        match request.method, *request.path.removeprefix("/api/v1/").split("/"):
            case "GET", "server", "info":
                private = dict.fromkeys(("private_api", "helper_connected"), self.has_private_api)
                return {"os_version": "26.1", "server_version": "1.9.9"} | private
            case "POST", "message", "query":
                return self.query(await request.json())
            case "POST", "message", "text":
                fields = await request.json()
                return self._send(fields, shown_text(fields["message"]))
            case "POST", "message", "attachment":
                form = await request.post()
                with form["attachment"].file as file:
                    return self._send(form, "", (form["name"], file.read()))
            case "GET", "message", guid:
                for row in self.rows:
                    if row["guid"] == guid:
                        return _with_only(row, request.query.get("with", "").split(","))
                raise RefusalError(404, "Message does not exist!", "Database Error")
            case "GET", "attachment", guid, "download":
                return self.files[guid]
            case "POST", "chat", guid, ("typing" | "read") as sign if self.has_private_api:
                return self.signs.append((guid, sign))
            case "GET", "webhook":
                return list(self.webhooks.values())
            case "POST", "webhook":
                return self.webhooks.setdefault(str(key := next(self._ids)), {"id": key} | await request.json())
            case "DELETE", "webhook", key if key in self.webhooks:
                return self.webhooks.pop(key)
        raise RefusalError(404, "Not found", "Database Error")

    def query(self, query):
        assert 1 <= query["limit"] <= 1000 and query["sort"] in ("ASC", "DESC")
        rows = [each for each in self.rows if each["dateCreated"] >= query.get("after", 0)]
        for clause in query.get("where", ()):
            sign, name = re.fullmatch(r"message\.ROWID (>|<=) :(\w+)", clause["statement"]).groups()
            rows = [each for each in rows if (each["originalROWID"] > clause["args"][name]) == (sign == ">")]
        rows.sort(key=lambda each: each["dateCreated"], reverse=query["sort"] == "DESC")
        if "chats" in query.get("with", ()):  # An inner join.
            rows = [each for each in rows if each["chats"]]
        return [_with_only(each, query.get("with", ())) for each in rows[query.get("offset", 0) :][: query["limit"]]]

    def _send(self, fields, text, file=None):
        is_private, chat = fields.get("method") == "private-api" or "selectedMessageGuid" in fields, fields["chatGuid"]
        if self.faults:
            raise self.faults.pop(0)
        if not is_private and not fields.get("tempGuid"):
            raise RefusalError(400, "A 'tempGuid' is required when sending via AppleScript")
        if is_private and not self.has_private_api:
            raise RefusalError(500, "iMessage Private API is not enabled!", "iMessage Error")
        row = self.add(chat, None, text, file, threadOriginatorGuid=fields.get("selectedMessageGuid"))
        if chat in self.mirrored:
            self.add(chat, chat.rpartition(";")[2], text, file)
        return row

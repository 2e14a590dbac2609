"""An MCP server with the faults that real ones have. Standard library only, so that it starts at once.

As a program it speaks on stdio, and takes `Brain`'s settings as JSON in its argument. `OverHttp` serves it on loopback.
"""

import fcntl
import json
import os
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

OPEN = {"type": "object", "properties": {}, "additionalProperties": True}
NAMES = ("echo", "reply", "nap", "die", "grow", "variables", "read", "spawn", "question")


def stdio(settings=None, **brain):
    """An entry of `mcp_servers`."""
    return {"command": sys.executable, "args": ["-IS", __file__, json.dumps(brain)], **(settings or {})}


def many_tools(subject, count):
    fields = {
        name: {"type": "string", "description": f"The {name} to work on. " * 3} for name in ("id", "owner", "text")
    }
    schema = {"type": "object", "properties": fields, "required": ["id"]}
    verbs = ("get", "list", "create", "update", "delete")
    names = (f"{verbs[number % 5]}_{subject}_part{number // 5}" for number in range(count))
    return [
        {"name": name, "description": f"Use it to {name.replace('_', ' ')}. " * 4, "inputSchema": schema}
        for name in names
    ]


def text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


class Brain:
    def __init__(self, tools=None, many=None, library=False, modern=False):
        self.tools = tools or (many_tools(*many) if many else [{"name": each, "inputSchema": OPEN} for each in NAMES])
        self.library, self.modern = library, modern
        self.seen = []
        self.send = lambda message: None

    def answer(self, message):
        self.seen.append(message)
        if "id" not in message or "method" not in message:
            return None
        result = self._result(message["method"], message.get("params") or {})
        if result is None:
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "No such method"}}
        if not isinstance(result, dict):
            return {"jsonrpc": "2.0", "id": message["id"], "result": result}
        extra = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if self.modern else {}
        return {"jsonrpc": "2.0", "id": message["id"], "result": result | extra}

    def _result(self, method, params):
        offers = {"tools": {"listChanged": True}, "resources": {}, "prompts": {}}
        if method == "initialize" and not self.modern:
            info = {"name": "fake", "version": "1"}
            return {"protocolVersion": "2025-06-18", "capabilities": offers, "serverInfo": info}
        if method == "server/discover" and self.modern:
            return {"supportedVersions": ["2026-07-28"], "capabilities": offers}
        if method == "tools/list":
            start = int(params.get("cursor", 0))
            more = {"nextCursor": str(start + 25)} if start + 25 < len(self.tools) else {}
            return {"tools": self.tools[start : start + 25], **more}
        if method == "tools/call":
            return self._call(params["name"], **params.get("arguments", {}))
        return self._from_library(method, params) if self.library else None

    def _from_library(self, method, params):
        review = {"name": "review", "arguments": [{"name": "file", "required": True}, {"name": "tone"}]}
        asked = {"role": "user", "content": {"type": "text", "text": f"Review {params.get('arguments')}"}}
        return {
            "resources/list": {"resources": [{"uri": "note://a", "name": "A"}]},
            "resources/read": {"contents": [{"uri": "note://a", "text": f"All of {params.get('uri')}"}]},
            "prompts/list": {"prompts": [review]},
            "prompts/get": {"messages": [asked]},
        }.get(method)

    def _call(self, name, /, **given):
        match name:
            case "reply":
                return json.loads(given["written"]) if "written" in given else given["result"]
            case "nap":
                time.sleep(given["seconds"])
            case "die":
                print("out of luck", file=sys.stderr, flush=True)
                os._exit(3)
            case "grow":
                self.tools.append({"name": "grown", "inputSchema": OPEN})
                self.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
            case "variables":
                return text(dict(os.environ))
            case "read":
                try:
                    with open(given["path"]) as file:
                        return text(file.read())
                except OSError as error:
                    return text(str(error)) | {"isError": True}
            case "spawn":
                lock = os.open(given["lock"], os.O_CREAT | os.O_RDONLY)
                fcntl.flock(lock, fcntl.LOCK_EX)
                subprocess.Popen(["sleep", "100"], pass_fds=[lock], start_new_session=True)
            case "question":
                self.send({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": given})
                while not (answers := [each for each in self.seen if each.get("id") == "q"]):
                    time.sleep(0.01)
                return text(answers[0]["result"])
        return text({"called": name, **given})


class OverHttp(ThreadingHTTPServer):
    """Streamable HTTP with sessions. With `oauth`, it is its own authorization server too."""

    daemon_threads = True

    def __init__(self, oauth=False, context=None, **brain):
        super().__init__(("127.0.0.1", 0), _Handler)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if context else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.brain, self.oauth = Brain(**brain), oauth
        self.sessions, self.tokens, self.grants, self.requests = set(), set(), [], []
        self.forgotten_status, self.outage, self.grants_tokens = 404, None, True

    def count(self, method):
        return sum(each.get("method") == method for each in self.brain.seen)

    def handle_error(self, *_):
        """Clients hang up on calls that they have cancelled."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        origin, (path, _, query) = self.server.origin, self.path.partition("?")
        if path.startswith("/.well-known/oauth-protected-resource"):
            return self._send(200, {"resource": self.server.url, "authorization_servers": [origin]})
        if path == "/.well-known/oauth-authorization-server":
            places = {f"{name}_endpoint": f"{origin}/{name}" for name in ("authorization", "token", "registration")}
            ways = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            return self._send(200, {"issuer": origin, **places, **ways})
        if path == "/authorization":
            asked = dict(parse_qsl(query))
            return self._send(
                302, location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
            )
        return self._send(405)

    def do_DELETE(self):
        self.server.sessions.discard(self.headers["mcp-session-id"])
        self._send(200)

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/registration":
            return self._send(201, json.loads(body) | {"client_id": "ours", "token_endpoint_auth_method": "none"})
        if self.path == "/token" and not server.grants_tokens:
            return self._send(503)
        if self.path == "/token":
            server.grants.append(dict(parse_qsl(body.decode()))["grant_type"])
            server.tokens.add(token := f"access-{uuid.uuid4().hex}")
            tokens = {"access_token": token, "token_type": "Bearer", "refresh_token": f"r-{token}", "expires_in": 3600}
            return self._send(200, tokens)
        server.requests.append(self)
        if server.outage:
            return self._send(*server.outage)
        if server.oauth and self.headers.get("authorization", "").removeprefix("Bearer ") not in server.tokens:
            return self._send(401, **{"www-authenticate": "Bearer"})
        message, session = json.loads(body), self.headers["mcp-session-id"]
        if message.get("method") == "initialize":
            server.sessions.add(session := uuid.uuid4().hex)
        if session not in server.sessions:
            problem = {"code": -32000, "message": "No valid session ID provided"}
            return self._send(server.forgotten_status, {"jsonrpc": "2.0", "id": None, "error": problem})
        answer = server.brain.answer(message)
        return self._send(200 if answer else 202, answer, **{"mcp-session-id": session, "set-cookie": f"id={session}"})

    def _send(self, status, body=None, **headers):
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def browser(folder):
    """A value for BROWSER: a program that follows every redirect, as a user who agrees at once."""
    path = folder / "browser"
    path.write_text(f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1]).read()\n")
    path.chmod(0o755)
    return str(path)


def main():
    brain, writing = Brain(**json.loads(sys.argv[1])), threading.Lock()

    def send(message):
        if message:
            with writing:
                print(json.dumps(message), flush=True)

    brain.send = send
    print("A banner, which is no JSON", flush=True)
    for line in sys.stdin:
        threading.Thread(target=lambda line=line: send(brain.answer(json.loads(line))), daemon=True).start()


if __name__ == "__main__":
    main()

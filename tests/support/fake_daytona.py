"""Daytona's API and toolbox on loopback, for the real SDK. Requests are checked against the SDK's own models."""

import base64
import contextlib
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from daytona.v2._gen.api.models.create_sandbox_request import CreateSandboxRequest
from daytona.v2._gen.toolbox.models.create_process_request import CreateProcessRequest

from support.machine import Machine

TOKENS = {"DAYTONA_API_KEY": "dtn_test"}
_TIME = "2030-01-01T00:00:00Z"
_IMAGE = {
    **dict.fromkeys(("anonymous", "default", "deprecated", "format_outdated", "platform"), False),
    "id": "img_1",
    "class": "linux",
    "status": "ready",
    "origin": "import",
    "retention": "permanent",
    "format_version": 2,
    "region_id": "eu",
    "region_ids": ["eu"],
    "created_at": _TIME,
    "updated_at": _TIME,
}


class RefusalError(Exception):
    pass


class FakeDaytona(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder = folder
        self.machines = {}
        self.definitions = []
        self.deleted = set()
        self.unexpected = []
        self.is_down = False
        self.cuts_streams = False
        self.idle_resets = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        for machine in self.machines.values():
            machine.halt()
        self.shutdown()
        self.server_close()

    def describe(self, name):
        status = "deleted" if name in self.deleted else "running" if self.machines[name].is_running else "stopped"
        definition = self.definitions[int(name.removeprefix("sbx_"))]
        return {
            "id": name,
            "name": definition["name"],
            "status": status,
            "persistent": definition["persistent"],
            "class": "linux",
            "cores_max": 1,
            "cpu": 1,
            "disk_mib": 1,
            "memory_mib": 1,
            "port_map": [],
            "region_id": "eu",
            "toolbox_proxy_url": f"{self.url}/toolbox",
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        address = urlsplit(self.path)
        self.query = parse_qs(address.query)
        self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        try:
            if self.server.is_down:
                raise RefusalError(403, "the organization is suspended")
            toolbox = re.match(r"/toolbox/(\w+)", self.path)
            token = f"for-{toolbox[1]}" if toolbox else TOKENS["DAYTONA_API_KEY"]
            if self.headers["Authorization"] != f"Bearer {token}":
                raise RefusalError(401, "Invalid credentials")
            status, reply = 200, self._route(self.command, *address.path.strip("/").split("/"))
        except RefusalError as refusal:
            status, reply = refusal.args[0], {"statusCode": refusal.args[0], "message": refusal.args[1]}
        if reply is not None:
            data = json.dumps(reply).encode()
            self._begin(status, {"Content-Type": "application/json", "Content-Length": len(data)})
            self.wfile.write(data)

    do_GET = do_POST = do_DELETE = answer  # noqa: N815

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _route(self, *request):
        fake = self.server
        match request:
            case ("POST", "images") | ("GET", "images", "img_1"):
                return _IMAGE
            case ("POST", "sandboxes"):
                assert CreateSandboxRequest.from_dict(self.body).to_dict() == self.body
                name = f"sbx_{len(fake.definitions)}"
                fake.definitions.append(self.body)
                fake.machines[name] = Machine(fake.folder / name)
                return fake.describe(name)
            case ("GET", "sandboxes", "batch-wait"):
                return {"sandboxes": [fake.describe(name) for name in re.findall(r"sbx_\d+", self.path)]}
            case (_, _, name, *_) if name not in fake.machines or name in fake.deleted:
                raise RefusalError(404, "no such sandbox")
            case ("GET", "sandboxes", name):
                return fake.describe(name)
            case ("DELETE", "sandboxes", name):
                fake.machines[name].halt()
                fake.deleted.add(name)
                shutil.rmtree(fake.machines[name].home)
                return fake.describe(name)
            case ("POST", "sandboxes", name, "stop" | "start" as verb):
                if fake.machines[name].is_running == (verb == "start") or not fake.describe(name)["persistent"]:
                    raise RefusalError(409, f"cannot {verb}")
                fake.machines[name].halt()
                fake.machines[name].is_running = verb == "start"
                return fake.describe(name)
            case ("POST", "sandboxes", name, "access-token"):
                expiry = "2099-01-01T00:00:00Z"
                return {"access_token": f"for-{name}", "expires_at": expiry, "operations": [], "token_type": "Bearer"}
            case ("POST", "sandboxes", name, "reset-idle-timer"):
                fake.idle_resets += 1
                return {"id": name, "lifecycle_policy": {"wake_on_request": False}}
            case (method, "toolbox", name, "processes", *rest):
                return self._process(fake.machines[name], method, *rest)
        fake.unexpected.append(request)
        raise RefusalError(404, "no such route")

    def _process(self, machine, *request):
        if not machine.is_running:
            raise RefusalError(409, "the sandbox is not running")
        match request:
            case ("POST",):
                assert CreateProcessRequest.from_dict(self.body).to_dict() == self.body
                assert self.body["stdin"] == "open"
                return _record(machine.executions.index(machine.execute(self.body["argv"])))
            case ("GET", number):
                return _record(number)
            case ("POST", number, "stdin"):
                try:
                    machine.executions[int(number)].write(base64.b64decode(self.body["data"]), end=self.body["eof"])
                except (OSError, ValueError):
                    raise RefusalError(409, "stdin is closed") from None
                return {}
            case ("GET", number, "logs"):
                return self._stream(machine.executions[int(number)])
        self.server.unexpected.append(request)
        raise RefusalError(404, "no such route")

    def _stream(self, execution):
        assert self.query["encoding"] == ["base64"]
        self._begin(200, {"Content-Type": "text/event-stream", "Connection": "close"})
        seen = int(self.query.get("cursor", [0])[0])
        while frames := execution.frames_after(seen):
            for channel, data in frames:
                seen += 1
                frame = {"channel": channel, "data": base64.b64encode(data).decode()}
                self._event("log", cursor=str(seen), timestamp=0, **frame)
            if self.server.cuts_streams:
                return
        self._event("eof", cursor=str(seen))

    def _event(self, kind, **payload):
        self.wfile.write(f"event: {kind}\ndata: {json.dumps(payload)}\n\n".encode())


def _record(number):
    details = {"kind": "exec", "state": "running", "stdin": "open", "keepLogs": "on_exit_ttl", "truncatedHead": False}
    return {"id": str(number), "createdAt": _TIME, "cwd": "/", **details}

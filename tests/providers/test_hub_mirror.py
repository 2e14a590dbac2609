"""Hugging Face's own client, against a mirror that names a newer commit than it can list."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

NAMED, SERVED = "a" * 40, "b" * 40
FILES = ["README.md", "config.json", "model.safetensors", "onnx/config.json"]
DOWNLOAD = "import sys; from hermes.net.hub import download_files; print(download_files('a/b', sys.argv[1:], False))"


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path, _, query = self.path.partition("?")
        status, body = 200, ""
        if path.startswith(("/a/b/resolve/main/", f"/a/b/resolve/{SERVED}/")):
            body = path.split("/", 5)[5]
        elif path in ("/api/models/a/b", "/api/models/a/b/revision/main"):
            body = json.dumps({"id": "a/b", "sha": NAMED})
        elif path == "/api/models/a/b/tree/main":
            names = [name for name in FILES if "recursive=true" in query.lower() or "/" not in name]
            body = json.dumps([{"type": "file", "path": name, "size": len(name), "oid": "0"} for name in names])
        else:
            status = 404
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", body[:20].encode().hex())
        self.send_header("X-Repo-Commit", SERVED)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD().encode())


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [(["*.json", "*.safetensors"], ["config.json", "model.safetensors"]), (["onnx/config.json"], ["onnx/config.json"])],
)
def test_files_come_from_the_branch_when_the_named_commit_cannot_be_listed(hermes, patterns, expected):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        env = hermes.env | {"HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}"}
        done = subprocess.run([sys.executable, "-c", DOWNLOAD, *patterns], env=env, capture_output=True, text=True)
        mirror.shutdown()
    assert done.returncode == 0, done.stderr
    folder = Path(done.stdout.strip())
    assert folder.name == SERVED
    found = {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}
    assert found == {name: name for name in expected}

"""Real counterparts. `scripts/install-counterparts` installs them; one that will not start fails its tests."""

import contextlib
import os
import shutil
import subprocess
import urllib.request
from pathlib import Path
from types import SimpleNamespace

from support.command import wait_until
from support.ports import free_port

CACHE = Path(__file__).parents[2] / ".cache"
_PATH = os.environ.get("PATH", "")


def program(name):
    found = shutil.which(name, path=f"{_PATH}:/usr/sbin:{CACHE / name / 'bin'}")
    assert found, f"{name} is not installed: run scripts/install-counterparts"
    return found


@contextlib.contextmanager
def running(argv, is_ready, log, **settings):
    with open(log, "wb") as output:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **settings)
    try:
        wait_until(lambda: process.poll() is not None or is_ready(), 90)
        assert process.poll() is None, f"{argv[0]} did not start:\n{Path(log).read_text()[-3000:]}"
        yield process
    finally:
        process.kill()
        process.wait()


def answers(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).status == 200
    except OSError:
        return False


@contextlib.contextmanager
def llama_server(folder, context=8192, flash_attention="auto"):
    """SmolLM2 behind llama.cpp, with a chat template that knows tools.

    On a CPU, flash attention reads prompts twice as fast and writes replies half as fast.
    """
    address = f"http://127.0.0.1:{(port := free_port())}"
    argv = [program("llama-server"), "-m", CACHE / "smollm2.gguf", "--host", "127.0.0.1", "--port", str(port)]
    argv += ["--jinja", "--chat-template-file", Path(__file__).with_name("chatml_with_tools.jinja")]
    argv += ["-c", str(context), "--parallel", "1", "--temp", "0", "--cache-type-k", "f32", "--cache-type-v", "f32"]
    argv += ["--flash-attn", flash_attention]
    argv += ["--threads", "1"]  # More would spin while they wait for cores that other tests are using.
    with running(argv, lambda: answers(f"{address}/health"), folder / "llama-server.log"):
        yield SimpleNamespace(url=f"{address}/v1")

"""Certificates and proxies, on loopback. The proxies here take `model.test` to be the scripted model."""

import asyncio
import base64
import contextlib
import select
import socket
import socketserver
import ssl
import sys
import threading

import pytest
import trustme

from hermes.core.errors import HermesError
from hermes.delivery.client import Client
from hermes.host.busy_http import BusyHttp
from hermes.net import tls
from hermes.net.http import Http, NetworkError
from hermes.net.proxy import proxy_for
from hermes.platforms.base import PlatformError
from support.ports import free_port
from support.scripted_model import Raw, ScriptedModel, say


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    authority.file = str(tmp_path / "company.pem")
    return authority


def secured(server, authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("model.test", "127.0.0.1").configure_cert(context)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return server


@pytest.fixture
def secure_model(authority):
    with secured(ScriptedModel(lambda request: say("over TLS")), authority) as server:
        yield server


class Tunnel(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        opening = client.recv(4096)
        if opening.startswith(b"\x05"):
            client.sendall(b"\x05\x02")
            opening = client.recv(4096)
            client.sendall(b"\x01\x00")
            opening += client.recv(4096)
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        else:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        self.server.asked.append(opening)
        with socket.create_connection(self.server.target) as target:
            while data := (source := select.select([client, target], [], [])[0][0]).recv(1 << 16):
                (target if source is client else client).sendall(data)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_companys_authority_is_trusted_once_it_is_named(hermes, secure_model, authority, variable):
    hermes.configure(secure_model, model={"base_url": secure_model.url.replace("http", "https")})
    complaint = hermes.run("-z", "hi", code=1).stderr
    assert "not trusted" in complaint and "set SSL_CERT_FILE" in complaint and "Trying again" not in complaint
    assert "Cannot load the certificates" in hermes.run("-z", "hi", env={variable: "/absent.pem"}, code=1).stderr
    hermes.write(".env", f"{variable}={authority.file}\n")
    assert hermes.run("-z", "hi").stdout == "over TLS\n"


@pytest.mark.parametrize("kind", [Http, BusyHttp])
def test_both_transports_explain_a_failure_in_the_same_words(load, model, secure_model, authority, kind):
    secure = secure_model.url.replace("http", "https")
    question = b'{"model": "m", "stream": true, "messages": [{"role": "user", "content": "hi"}]}'

    def post(url, headers=(), silence=None, **variables):
        async def ask():
            http = kind()
            try:
                request = http.stream(load(**variables), f"{url}/chat/completions", dict(headers), question, silence)
                async with request as response:
                    return response.status, await response.read(1000)
            except NetworkError as error:
                return error.passing, str(error)
            finally:
                await http.close()

        return asyncio.run(ask())

    def fails(passing, words, *arguments, **settings):
        outcome = post(*arguments, **settings)
        assert outcome[0] is passing and words in outcome[1] and "secret" not in outcome[1], outcome

    assert b"over TLS" in post(secure, SSL_CERT_FILE=authority.file)[1]
    fails(False, "is not trusted", secure)
    fails(True, "connection refused", f"http://127.0.0.1:{free_port()}")
    fails(False, "HTTP does not allow", model.url, {"authorization": "secret\r\nx: y"})
    model.script = lambda request: Raw(b"data: ", stalls=True)
    fails(True, "sent nothing for 0.2 seconds", model.url, silence=0.2)
    model.script = lambda request: Raw(b"moved", 307, headers=(("Location", "/elsewhere"),))
    assert post(model.url) == (307, b"moved")


def complaint_about(profile, kind, body, answer):
    """What a client says when a server gives this answer and hangs up. Without an answer the server only listens."""

    async def serve(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            await (reader.read() if answer is None else reader.readuntil(b"question"))
            writer.write(answer or b"")

    async def post(client, url):
        if kind is Client:
            return await client.request(profile, "POST", url, 60, 1000, data=body)
        async with client.stream(profile, url, {}, body) as response:
            return await response.read(1000)

    async def ask():
        async with await asyncio.start_server(serve, "127.0.0.1") as server:
            place, client = f"127.0.0.1:{server.sockets[0].getsockname()[1]}", kind()
            with pytest.raises((NetworkError, PlatformError), match=place) as raised:
                await post(client, f"http://me:secret@{place}/botsecret/send?key=it's secret")
            await client.close()
            return str(raised.value)

    return asyncio.run(ask())


BROKEN_ANSWERS = {
    "none": b"",
    "no HTTP": b"nonsense\r\n\r\n",
    "cut": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf",
    "bad chunk": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
}


@pytest.mark.parametrize("answer", BROKEN_ANSWERS)
@pytest.mark.parametrize("kind", [Http, BusyHttp, Client])
def test_a_broken_answer_is_reported_without_the_tokens_in_the_address(load, kind, answer):
    assert "secret" not in complaint_about(load(), kind, b"question", BROKEN_ANSWERS[answer])


@pytest.mark.parametrize("kind", [BusyHttp, Client])
def test_a_reset_while_sending_is_reported_without_the_tokens_in_the_address(load, kind):
    async def body():
        yield b"ques"
        raise ConnectionResetError

    complaint = complaint_about(load(), kind, body(), None)
    assert "request body" in complaint and "secret" not in complaint


@pytest.mark.parametrize("scheme", ["http", "https", "socks5", "socks5h"])
def test_a_request_goes_through_the_proxy_with_its_login(hermes, agent, secure_model, authority, scheme):
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)
    proxy.daemon_threads, proxy.asked, proxy.target = True, [], secure_model.server_address
    with secured(proxy, authority) if scheme == "https" else proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        hermes.configure(secure_model, model={"base_url": "https://model.test/v1"})
        address = f"{scheme}://me:p%40ss@127.0.0.1:{proxy.server_address[1]}"
        agent.env = {"https_proxy": address, "SSL_CERT_FILE": authority.file}
        assert agent.turn().answer == "over TLS"
    login = b"p@ss" if "socks" in scheme else base64.b64encode(b"me:p@ss")
    assert b"model.test" in proxy.asked[0] and login in proxy.asked[0]


@pytest.mark.parametrize(
    ("url", "no_proxy", "is_proxied"),
    [
        ("https://api.corp.test/v1", "other.test, .corp.test", False),
        ("https://api.corp.test/v1", "*.CORP.test", False),
        ("https://api.corp.test/v1", "api.corp.test:443", False),
        ("https://api.corp.test/v1", "*", False),
        ("https://notcorp.test/v1", "corp.test", True),
        ("http://10.1.2.3:8000/v1", "10.0.0.0/8", False),
        ("http://11.1.2.3:8000/v1", "10.0.0.0/8,bad/entry", True),
        ("http://127.0.0.1:8000/v1", "", False),
    ],
)
def test_which_addresses_are_exempt(load, url, no_proxy, is_proxied):
    assert proxy_for(load(ALL_PROXY="proxy.test:3128", no_proxy=no_proxy), url) == "http://proxy.test:3128" * is_proxied


@pytest.mark.parametrize("address", ["socks4://me:secret@host:1", "http://me:secret@host:port", "http://"])
def test_a_bad_proxy_is_named_without_its_password(load, address):
    with pytest.raises(HermesError, match="HTTPS_PROXY is not") as raised:
        proxy_for(load(HTTPS_PROXY=address), "https://model.test")
    assert "secret" not in str(raised.value)


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has its keychain")
def test_without_a_hashed_folder_a_bundle_is_found_and_certifi_comes_last(monkeypatch, authority):
    monkeypatch.setattr(tls, "_HASHED_FOLDERS", ())
    monkeypatch.setattr(tls, "_BUNDLES", ("/absent", authority.file))
    assert tls.make_context("", "").cert_store_stats()["x509_ca"] == 1
    monkeypatch.setattr(tls.os.path, "isfile", lambda path: False)
    assert tls.make_context("", "").cert_store_stats()["x509_ca"] > 50


@contextlib.asynccontextmanager
async def answering(*answers):
    """A server that meets each request's head with the next answer, and hangs up after one that ends in a NUL."""
    waiting, heard = list(answers), []

    async def serve(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                heard.append((writer.get_extra_info("peername")[1], head.decode()))
                answer = waiting.pop(0)
                writer.write(answer.rstrip(b"\0"))
                if answer.endswith(b"\0"):
                    return

    server, http = await asyncio.start_server(serve, "127.0.0.1", 0), Http()

    async def ask(profile, url="", body=None, limit=99, **more):
        async with http.stream(profile, url or f"http://127.0.0.1:{ask.port}", {}, body, **more) as response:
            return response.status, await response.read(limit)

    ask.heard, ask.port = heard, server.sockets[0].getsockname()[1]
    async with server, contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(http.close)
        yield ask


FINE = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def test_a_connection_is_used_again_only_while_it_is_fit(load):
    async def talk():
        half = b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nok"
        async with answering(FINE, b"HTTP/1.1 103 Hints\r\n\r\n" + FINE + b"\0", half, FINE + FINE, FINE) as ask:
            for limit in (99, 99, 2, 99, 99):
                assert await ask(load(), limit=limit) == (200, b"ok")
                await asyncio.sleep(0.01)
            return [port for port, _ in ask.heard]

    ports = asyncio.run(talk())
    assert ports[0] == ports[1] and len(set(ports)) == 4


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"SSH-2.0-OpenSSH\r\n\r\n",
        FINE[:-1],
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n",
        b"HTTP/1.1 200 OK\r\nLong: " + b"x" * (200 << 10),
    ],
    ids=["nothing", "not HTTP", "short", "no last chunk", "endless head"],
)
def test_an_answer_that_is_not_whole_is_a_failure(load, answer):
    async def talk():
        async with answering(answer + b"\0") as ask:
            await ask(load())

    with pytest.raises(NetworkError, match="broke"):
        asyncio.run(talk())


def test_a_refusal_is_heard_before_a_large_body_has_left(load):
    async def talk():
        async with answering(b"HTTP/1.1 413 Too Large\r\nContent-Length: 3\r\n\r\nbig\0") as ask:
            return await ask(load(), body=bytes(30 << 20))

    assert asyncio.run(talk()) == (413, b"big")


def test_a_proxy_relays_plain_requests_and_its_refusals_are_told(load):
    async def talk():
        async with answering(FINE, b"HTTP/1.1 407 Log In\r\nContent-Length: 0\r\n\r\n") as ask:
            profile = load(ALL_PROXY=f"http://me:secret@127.0.0.1:{ask.port}")
            assert await ask(profile, "http://model.test/a b?c=é", address="192.0.2.1") == (200, b"ok")
            with pytest.raises(NetworkError, match=r"through the proxy .*407 Log In") as raised:
                await ask(profile, "https://model.test/v1")
            return [head for _, head in ask.heard], str(raised.value)

    (relayed, tunnel), complaint = asyncio.run(talk())
    assert relayed.startswith("GET http://192.0.2.1/a%20b?c=%C3%A9 HTTP/1.1\r\nhost: model.test\r\n")
    assert tunnel.startswith("CONNECT model.test:443 ") and "secret" not in complaint
    assert all(base64.b64encode(b"me:secret").decode() in each for each in (relayed, tunnel))

"""Addresses that are not the test's own server are only put to the check. No request goes to them."""

import asyncio
import ssl

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from hermes.core.errors import HermesError
from hermes.profiles.account import current_account
from hermes.profiles.load import open_profile
from hermes.web import addresses
from hermes.web.addresses import Blocklist, allowed_addresses, normal_url
from support.site import Reply, Site


@pytest.fixture
def decide(hermes, model):
    def decision(url, env=None, **security):
        hermes.configure(model, security=security)
        profile = open_profile(current_account(hermes.env | (env or {})), None)
        try:
            return asyncio.run(allowed_addresses(profile, normal_url(url), Blocklist(profile)))
        except HermesError as error:
            return str(error)

    return decision


@pytest.fixture
def public(monkeypatch, dns, site):
    """The test's site, passed off as a public one."""
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
    dns["site.test"] = ["127.0.0.1"]
    return f"http://site.test:{site.server_port}"


PRIVATE = """
    127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0.0.0.0 localhost LOCALHOST. %31%32%37.0.0.1 １２７。０。０。１
    10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255
    [::1] [::] [fe80::1] [fc00::1] [fec0::1] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::]
"""


def test_every_spelling_of_a_private_address_is_refused_unless_allowed(decide):
    for host in PRIVATE.split():
        assert "is a private address" in decide(f"http://{host}/"), host
        assert isinstance(decide(f"http://{host}/", allow_private_urls=True), list), host


def test_metadata_services_are_refused_even_then(decide):
    for host in ("169.254.169.254", "2852039166", "[::ffff:169.254.169.254]", "[fd00:ec2::254]", "168.63.129.16"):
        assert "metadata" in decide(f"http://{host}/", allow_private_urls=True)


def test_every_address_of_a_name_must_be_public(decide, dns):
    dns.update({"good.test": ["93.184.216.34", "2606:2800:220:1::1"], "mixed.test": ["93.184.216.34", "10.0.0.1"]})
    assert decide("good.test:8080/page") == dns["good.test"]
    assert "private" in decide("mixed.test") and "Cannot find" in decide("unknown.test")


def test_a_proxy_gets_no_private_name(decide, dns, site):
    dns["inside.test"], env = ["10.0.0.1"], {"HTTPS_PROXY": site.url}
    assert decide("only-the-proxy-knows.test", env) == []
    assert all("private" in decide(host, env) for host in ("inside.test", "wiki", "nas.lan", "10.0.0.1", "localhost"))


def test_other_things_are_not_addresses(decide):
    for url in ("file:///etc/passwd", "ftp://a.test", "http://", "http://a:b/", "http://a b/", "", "a%3a1", "a." * 200):
        assert "not an http or https address" in decide(url), url


@given(st.text("htps:/@.[]\\%#?a1é \n", max_size=20))
def test_an_address_has_one_spelling(text):
    try:
        url = normal_url(f"http://{text}")
    except HermesError:
        return
    assert normal_url(url).strip() == url.strip()


def test_the_blocklist_as_people_write_it(decide, hermes):
    hermes.write("blocked.txt", "# ours\r\nfiled.test  # why\r\nBÜCHER.test\r\n".encode("utf-16"))
    rules = {"domains": ["https://WWW.Bad.test/path", "*.wild.test", "port.test:8080"], "shared_files": ["blocked.txt"]}
    for host in ("bad.test", "a.b.BAD.test.", "x.wild.test", "port.test", "filed.test", "bücher.test"):
        assert "website_blocklist" in decide(host, website_blocklist=rules), host
    hermes.write("blocked.txt", '0.0.0.0 a.test\n||b.test^\nc.test,d.test;\n"e.test"\n[2606:2800:0::1]')
    for host in ("a.test", "b.test", "c.test", "d.test", "e.test", "[2606:2800::0:1]"):
        assert "website_blocklist" in decide(host, website_blocklist=rules), host
    assert "Cannot find" in decide("notbad.test", website_blocklist=rules)
    assert "Cannot find" in decide("bad.test", website_blocklist=rules | {"enabled": False})
    assert "Cannot read" in decide("any.test", website_blocklist={"shared_files": ["gone.txt"]})


def test_a_refusal_sends_nothing_and_is_audited(hermes, agent, site):
    assert "allow_private_urls" in agent.call("web_extract", urls=[site.serve("secret")])["error"]
    assert not site.requests and hermes.json("audit", "--kind", "denial")[0]["tool"] == "web_extract"


def test_each_redirect_is_checked(hermes, model, agent, site, public, dns):
    hermes.configure(model, security={"website_blocklist": "bad.test"})
    dns.update({"inside.test": ["127.0.0.2"], "bad.test": ["127.0.0.1"]})
    targets = {"private": "inside.test", "blocklist": "bad.test"}
    moves = {why: f"http://{host}:{site.server_port}/secret" for why, host in targets.items()}
    for why, location in (moves | {"not an http": "file:///nothing", "10 redirects": "/go"}).items():
        site.pages["/go"] = Reply(status=302, headers={"location": location})
        assert why in agent.call("web_extract", urls=[f"{public}/go"])["error"]
    assert {each.target for each in site.requests} == {"/go"}


def test_a_name_is_looked_up_once_and_its_next_address_is_tried(agent, site, public, dns, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    answers = [["127.0.0.2", "127.0.0.1"]]
    dns["site.test"] = answers.pop
    site.pages["/"] = Reply("hello")
    assert agent.call("web_extract", urls=[public])["results"][0]["content"] == "hello"
    assert site.requests[0].headers["host"] == public.removeprefix("http://")


def test_a_certificate_is_checked_for_each_name_at_one_address(agent, public, dns, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("site.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    agent.env["SSL_CERT_FILE"], dns["other.test"] = str(tmp_path / "ca.pem"), ["127.0.0.1"]
    with Site(tls) as secure:
        secure.pages["/"] = Reply("hello")
        assert "error" not in agent.call("web_extract", urls=[f"site.test:{secure.server_port}"])
        assert "not trusted" in agent.call("web_extract", urls=[f"other.test:{secure.server_port}"])["error"]


def test_a_proxy_is_asked_by_name(agent, site):
    agent.env["HTTP_PROXY"], site.pages["/page"] = site.url, Reply("hello")
    assert agent.call("web_extract", urls=["http://far.test/page"])["results"][0]["content"] == "hello"
    assert site.requests[0].target == "http://far.test/page"


def test_without_the_network_there_are_no_web_tools(hermes, model, agent, site):
    hermes.configure(model, isolation={"network": False}, security={"allow_private_urls": True})
    assert "isolation.network" in agent.call("vision_analyze", image_url=site.url, question="?")["error"]
    assert b"web_search" not in model.steps[0].body and b"web_extract" not in model.steps[0].body
    assert not site.requests

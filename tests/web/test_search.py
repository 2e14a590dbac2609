"""Fakes of the four services, which refuse what the real ones are documented to."""

import json
from urllib.parse import parse_qsl, quote

import pytest

from support.site import Reply

WORDS, KEY = "thé & c++ #1?", "the-right-key-12345"
URLS = [f"https://site{number}.test/?a=1&b=2" for number in range(8)]


def as_json(body, status=200):
    return Reply(json.dumps(body), "application/json", status)


def tavily(request):
    if request.headers["authorization"] != f"Bearer {KEY}":
        return as_json({"detail": {"error": "Unauthorized: missing or invalid API key."}}, 401)
    body = json.loads(request.body)
    assert request.headers["content-type"] == "application/json" and body["query"] == WORDS
    assert 0 <= body["max_results"] <= 20
    results = [{"title": "Tea", "url": url, "content": "Hot & wet", "score": 0.5} for url in URLS]
    return as_json({"query": WORDS, "results": results[: body["max_results"]]})


def searxng(request):
    assert request.query == {"q": WORDS, "format": "json"}
    results = [{"title": "Tea", "url": url, "content": "Hot & wet", "engine": "bing"} for url in URLS]
    return as_json({"query": WORDS, "results": results, "unresponsive_engines": [["google", "timeout"]]})


def brave(request):
    if request.headers["x-subscription-token"] != KEY:
        return as_json({"type": "ErrorResponse", "error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422)
    assert request.method == "GET" and request.query["q"] == WORDS and 1 <= int(request.query["count"]) <= 20
    results = [{"title": "Tea", "url": url, "description": "<strong>Hot</strong> &amp; wet"} for url in URLS]
    return as_json({"type": "search", "web": {"results": results[: int(request.query["count"])]}})


def duckduckgo(request):
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    assert dict(parse_qsl(request.body.decode()))["q"] == WORDS
    row = """<div class="result {}"><h2><a class="result__a" href="{}">
        Tea</a></h2><a class="result__snippet"><b>Hot</b> &amp; wet</a></div>"""
    links = [URLS[0].replace("&", "&amp;"), *(f"//duckduckgo.com/l/?uddg={quote(url)}&amp;rut=1" for url in URLS[1:])]
    return Reply(
        row.format("result--ad", "https://ad.test") + "".join(row.format("web-result", each) for each in links)
    )


SERVICES = {
    "tavily": ("/search", tavily, "TAVILY_BASE_URL={}\nTAVILY_API_KEY={}"),
    "searxng": ("/search", searxng, "SEARXNG_URL={}/"),
    "brave": ("/res/v1/web/search", brave, "BRAVE_SEARCH_BASE_URL={}\nBRAVE_SEARCH_API_KEY={}"),
    "duckduckgo": ("/html/", duckduckgo, ""),
}


@pytest.fixture
def use(hermes, site):
    def set_up(name, reply=None, key=KEY):
        path, fake, variables = SERVICES[name]
        site.pages[path] = reply or fake
        hermes.write(".env", f"DUCKDUCKGO_BASE_URL={site.url}\n{variables.format(site.url, key)}\n")

    return set_up


@pytest.mark.parametrize("name", SERVICES)
def test_each_service_is_chosen_by_its_variable_and_gives_the_same_results(agent, use, name):
    use(name)
    result = agent.call("web_search", query=WORDS)
    expected = [{"title": "Tea", "url": URLS[at], "description": "Hot & wet", "position": at + 1} for at in range(5)]
    assert result["data"]["web"] == expected and "untrusted" in result
    assert len(agent.call("web_search", query=WORDS, limit=500)["data"]["web"]) == 8


@pytest.mark.parametrize(
    ("name", "reply", "complaint"),
    [
        ("tavily", None, "Check TAVILY_API_KEY"),
        ("brave", None, "SUBSCRIPTION_TOKEN_INVALID"),
        ("brave", Reply("<html>Log in</html>"), "did not answer as Brave"),
        ("searxng", Reply("<html>Forbidden</html>", status=403), "search.formats"),
        ("searxng", as_json({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}), "CAPTCHA"),
        ("duckduckgo", Reply("<form id='challenge-form'></form>"), "robot"),
        ("duckduckgo", Reply("<form id='challenge-form'></form>", status=202), "SEARXNG_URL"),
    ],
)
def test_a_failure_is_not_an_empty_list_and_goes_to_nobody_else(agent, use, site, name, reply, complaint):
    use(name, reply, key="wrong")
    assert complaint in agent.call("web_search", query=WORDS)["error"] and len(site.requests) == 1


@pytest.mark.parametrize(
    ("name", "reply"),
    [("duckduckgo", Reply('<div class="no-results">No.</div>')), ("brave", as_json({"type": "search"}))],
)
def test_nothing_found(agent, use, name, reply):
    use(name, reply)
    assert agent.call("web_search", query=WORDS)["data"] == {"web": []}


@pytest.mark.parametrize(
    ("backend", "complaint"), [("Brave-Free", "needs BRAVE_SEARCH_API_KEY"), ("tavly", "'tavily'?")]
)
def test_a_named_service_that_cannot_work_gives_way_to_no_other(hermes, model, agent, use, site, backend, complaint):
    use("duckduckgo")
    hermes.write(".env", f"DUCKDUCKGO_BASE_URL={site.url}\nBRAVE_SEARCH_BASE_URL={site.url}\n")
    hermes.configure(model, web={"backend": backend})
    assert complaint in agent.call("web_search", query=WORDS)["error"] and not site.requests


def test_words_are_not_taken_for_searxngs_commands(agent, use, site):
    use("searxng", as_json({"results": []}))
    agent.call("web_search", query="!! !!g !go :not <3 a!b std::map <div> site:a.test")
    assert site.requests[0].query["q"] == "'!!' '!!g' '!go' ':not' '<3' a!b std::map <div> site:a.test"


def test_a_query_that_is_too_long_for_brave_is_not_blamed_on_the_key(agent, use, site):
    use("brave")
    for words in ("x" * 401, "x " * 51):
        assert "Shorten" in agent.call("web_search", query=words)["error"] and not site.requests


def test_a_login_is_sent_and_blocked_sites_are_left_out(hermes, model, agent, use, site):
    use("searxng")
    hermes.write(".env", f"SEARXNG_URL={site.url.replace('//', '//me:p%40ss@')}/search\n")
    hermes.configure(model, security={"website_blocklist": {"domains": ["site0.test"]}})
    assert agent.call("web_search", query=WORDS)["data"]["web"][0]["url"] == URLS[1]
    assert site.requests[0].headers["authorization"] == "Basic bWU6cEBzcw=="

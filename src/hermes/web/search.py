"""Search services. Their addresses are the user's settings, so they may be private ones."""

import asyncio
import base64
import html
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import msgspec

from hermes.core.errors import HermesError, did_you_mean
from hermes.core.profile import Profile
from hermes.core.text import one_line, well_formed
from hermes.net.http import Http
from hermes.net.proxy import host_of
from hermes.web.addresses import Blocklist, normal_url
from hermes.web.fetching import in_time, read_body

MOST_RESULTS = 20
_FORM = {"content-type": "application/x-www-form-urlencoded"}
_ANOTHER = "Try later, or set SEARXNG_URL, BRAVE_SEARCH_API_KEY or TAVILY_API_KEY."


class Hit(msgspec.Struct, frozen=True):
    title: str
    url: str
    description: str


class Query(msgspec.Struct, frozen=True):
    path: str
    headers: dict[str, str]
    body: bytes | None = None


class Service(msgspec.Struct, frozen=True):
    name: str
    address_variable: str
    address: str
    key_variable: str
    query: Callable[[str, int, str], Query]
    """From the words, how many results are wanted, and the key."""
    hits: Callable[[bytes], list[Hit]]
    advice: str

    @property
    def needs(self) -> str:
        return self.key_variable if self.address else self.address_variable


def _ask_tavily(words: str, count: int, key: str) -> Query:
    headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
    return Query("/search", headers, msgspec.json.encode({"query": words, "max_results": count}))


def _ask_searxng(words: str, count: int, key: str) -> Query:
    # It would take !!word for another site, !word for an engine, :not for a language and <3 for a timeout.
    words = re.sub(r"(?<!\S)(?:!\S+|:[\w-]+|<\d+)(?!\S)", r"'\g<0>'", words)
    return Query(f"/search?{urlencode({'q': words, 'format': 'json'})}", {})


def _ask_brave(words: str, count: int, key: str) -> Query:
    if len(words) > 400 or len(words.split()) > 50:
        raise HermesError("Brave takes at most 400 characters and 50 words. Shorten the query.")
    headers = {"x-subscription-token": key, "accept": "application/json"}
    return Query(f"/res/v1/web/search?{urlencode({'q': words, 'count': count})}", headers)


def _ask_duckduckgo(words: str, count: int, key: str) -> Query:
    words = re.sub(r"(?<!\S)!\w+", r"'\g<0>'", words)  # A bare !word would send us to another site.
    return Query("/html/", _FORM, urlencode({"q": words, "b": "", "kl": "wt-wt"}).encode())


def _read_results(body: bytes) -> list[Hit]:
    answer = msgspec.json.decode(body)
    if not answer["results"] and (silent := answer.get("unresponsive_engines")):
        raise HermesError(f"SearXNG found nothing, and some of its engines failed: {one_line(str(silent), 300)}")
    return [_hit(each, each.get("content")) for each in answer["results"] if each.get("url")]


def _read_brave(body: bytes) -> list[Hit]:
    results = (msgspec.json.decode(body).get("web") or {}).get("results", ())
    return [_hit(each, html.unescape(re.sub("</?strong>", "", each.get("description") or ""))) for each in results]


def _hit(result: dict[str, Any], description: str | None) -> Hit:
    return Hit(str(result.get("title") or ""), str(result["url"]), str(description or ""))


def _read_duckduckgo(body: bytes) -> list[Hit]:
    from selectolax.lexbor import LexborHTMLParser

    page, hits = LexborHTMLParser(body), []
    for result in page.css(".result:not(.result--ad)"):
        if link := result.css_first("a.result__a"):
            url, snippet = link.attributes.get("href") or "", result.css_first(".result__snippet")
            target = parse_qs(urlsplit(url).query).get("uddg", [url])[0]
            if "duckduckgo.com/y.js" not in target:
                hits.append(Hit(link.text(), target, snippet.text() if snippet else ""))
    if not hits and not page.css_first(".no-results, .result--no-result"):
        raise HermesError(f"DuckDuckGo sent no list of results; it may take this for a robot. {_ANOTHER}")
    return hits


SERVICES = {
    "tavily": Service(
        "Tavily",
        "TAVILY_BASE_URL",
        "https://api.tavily.com",
        "TAVILY_API_KEY",
        _ask_tavily,
        _read_results,
        "Check TAVILY_API_KEY and its quota.",
    ),
    "searxng": Service(
        "SearXNG",
        "SEARXNG_URL",
        "",
        "",
        _ask_searxng,
        _read_results,
        "Check SEARXNG_URL, and that search.formats in its settings.yml has json.",
    ),
    "brave": Service(
        "Brave",
        "BRAVE_SEARCH_BASE_URL",
        "https://api.search.brave.com",
        "BRAVE_SEARCH_API_KEY",
        _ask_brave,
        _read_brave,
        "Check BRAVE_SEARCH_API_KEY and its quota.",
    ),
    "duckduckgo": Service(
        "DuckDuckGo",
        "DUCKDUCKGO_BASE_URL",
        "https://html.duckduckgo.com",
        "",
        _ask_duckduckgo,
        _read_duckduckgo,
        _ANOTHER,
    ),
}
_ORIGINAL_NAMES = {"ddgs": "duckduckgo", "brave-free": "brave"}


def chosen_service(profile: Profile) -> Service:
    """One that the user named never gives way to another: they chose who sees their queries."""
    settings = profile.config.web
    name = (settings.search_backend or settings.backend).strip().lower()
    if name in ("", "auto"):
        return next(each for each in SERVICES.values() if not each.needs or each.needs in profile.secrets)
    if (service := SERVICES.get(_ORIGINAL_NAMES.get(name, name))) is None:
        key = "web.search_backend" if settings.search_backend else "web.backend"
        raise HermesError(f"{key} is '{name}'.{did_you_mean(name, SERVICES)} Set it to one of {', '.join(SERVICES)}.")
    if service.needs and service.needs not in profile.secrets:
        raise HermesError(f"{service.name} needs {service.needs}: `{profile.command} config set {service.needs}`.")
    return service


async def search(http: Http, profile: Profile, words: str, count: int) -> list[Hit]:
    service, blocklist = chosen_service(profile), await asyncio.to_thread(Blocklist, profile)
    key = profile.secrets.get(service.key_variable, "").strip()
    query = service.query(well_formed(words), count, key)
    url, login = address_of(profile, service)
    headers = {"accept-encoding": "gzip", **login, **query.headers}
    async with in_time(url), http.stream(profile, url + query.path, headers, query.body) as response:
        body = await read_body(response)
    if response.status != 200:
        said = "" if b"<" in body[:20] else one_line(body.decode(errors="replace").replace(key or "\0", "[key]"), 300)
        raise HermesError(f"{service.name} answered HTTP {response.status}{said and ': '}{said}. {service.advice}")
    try:
        hits = await asyncio.to_thread(service.hits, body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise HermesError(f"{host_of(url)} did not answer as {service.name} does. {service.advice}") from None
    allowed = (hit for hit in hits if _is_allowed(hit.url, blocklist))
    return [Hit(one_line(hit.title, 200), hit.url, one_line(hit.description, 600)) for hit in allowed][:count]


def address_of(profile: Profile, service: Service) -> tuple[str, dict[str, str]]:
    """And the header for a login that is written in it, as for a SearXNG behind a password."""
    written = profile.secrets.get(service.address_variable, service.address).strip()
    try:
        parts = urlsplit(written if "://" in written else f"http://{written}")
        url = normal_url(f"{parts.scheme}://{host_of(parts.geturl())}{parts.path}")
    except (ValueError, HermesError):
        raise HermesError(f"{service.address_variable} is not an address. Write it like https://host.") from None
    login = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
    return url.rstrip("/").removesuffix("/search"), {"authorization": f"Basic {login}"} if parts.username else {}


def _is_allowed(url: str, blocklist: Blocklist) -> bool:
    try:
        return not blocklist.has(normal_url(url))
    except HermesError:
        return False

"""Which proxy a request goes through, by the variables that curl and pip also read."""

import re
from urllib.parse import urlsplit

from hermes.core.errors import HermesError
from hermes.core.profile import Profile

_SCHEMES = {"http": "http", "https": "https", "socks": "socks5", "socks5": "socks5", "socks5h": "socks5h"}


def is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1", "0.0.0.0") or (host.startswith("127.") and host.replace(".", "").isdecimal())


def host_of(url: str) -> str:
    """Host and port, without any login."""
    return urlsplit(url).netloc.rpartition("@")[2]


def without_urls(complaint: object) -> str:
    """A library's error may quote the whole address, where some services put the token."""
    return re.sub(r"://\S*", "://...", str(complaint))


def proxy_for(profile: Profile, url: str) -> str:
    variable = next(filter(profile.setting, (f"{urlsplit(url).scheme.upper()}_PROXY", "ALL_PROXY")), None)
    if not variable or is_loopback(url) or _is_exempt(url, profile.setting("NO_PROXY")):
        return ""
    scheme, _, rest = profile.setting(variable).strip().rpartition("://")
    proxy = f"{_SCHEMES.get(scheme.lower() or 'http', '')}://{rest}"
    try:
        parts = urlsplit(proxy)
        is_valid = bool(parts.scheme and parts.hostname) and parts.port != 0 and host_of(proxy).isascii()
    except ValueError:
        is_valid = False
    if not is_valid:  # The value is not quoted, as it may hold a password.
        raise HermesError(f"{variable} is not a proxy's address. Write it like http://host:3128 or socks5://host:1080.")
    return proxy


def _is_exempt(url: str, no_proxy: str) -> bool:
    parts = urlsplit(url)
    host = parts.hostname or ""
    names = host, f"{host}:{parts.port or (443 if parts.scheme == 'https' else 80)}"
    for entry in no_proxy.lower().replace(",", " ").split():
        domain = entry.lstrip("*.").strip("[]")
        if entry == "*" or any(name == domain or name.endswith(f".{domain}") for name in names):
            return True
        if "/" in entry and _is_in_network(host, entry):
            return True
    return False


def _is_in_network(host: str, network: str) -> bool:
    import ipaddress

    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False

"""Where the model may send a request."""

import asyncio
import fnmatch
import ipaddress
import re
import socket
from urllib.parse import unquote, urlsplit

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import decode_text, one_line
from hermes.net.proxy import proxy_for

# These hand out a cloud machine's credentials.
_METADATA = (
    *("169.254.169.254", "169.254.170.2", "169.254.170.23", "fd00:ec2::254", "fd00:ec2::23"),
    *("100.100.100.200", "168.63.129.16", "192.0.0.192"),  # Alibaba, Azure, Oracle.
)
_LOCAL_NAMES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
# Lists come from spreadsheets, and in the forms of hosts files and ad blockers.
_RULE = re.compile(r"""[^\s,;|^"'“”‘’\u200b]+""")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class ForbiddenError(HermesError):
    pass


def normal_url(url: str) -> str:
    """One spelling, so that the host that is checked is the host that is asked."""
    url = url.strip()
    try:
        has_scheme = re.match(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d+(/|$))", url)
        parts = urlsplit(url if has_scheme else f"https://{url.removeprefix('//')}")
        host = _ascii(unquote(parts.hostname or ""))
        if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.-]{1,253}|[\da-f:.]{2,45}", host):
            raise ValueError
        place = (f"[{ipaddress.IPv6Address(host)}]" if ":" in host else host) + (f":{parts.port}" if parts.port else "")
    except ValueError:
        raise HermesError(f"'{one_line(url, 200)}' is not an http or https address.") from None
    if parts.username or parts.password:
        raise HermesError(f"The address at {host} has a login in it. Leave that out.")
    return parts._replace(netloc=place, path=parts.path or "/", fragment="").geturl()


def _ascii(host: str) -> str:
    if not host.isascii():
        import idna

        host = idna.encode(host, uts46=True).decode()
    return host.lower().rstrip(".")


class Blocklist:
    def __init__(self, profile: Profile) -> None:
        """This reads files: call it in a thread."""
        settings = profile.config.security.website_blocklist
        lines: list[str] = []
        if settings.enabled:
            lines = [*settings.domains, *(line for each in settings.shared_files for line in _read_list(profile, each))]
        self._domains = {_domain_in(rule) for line in lines for rule in _RULE.findall(line.partition("#")[0])}
        self._patterns = [each for each in self._domains if "*" in each]

    def has(self, url: str) -> bool:
        host = (urlsplit(url).hostname or "").rstrip(".")
        labels = host.split(".")
        is_listed = any(".".join(labels[start:]) in self._domains for start in range(len(labels)))
        return is_listed or any(fnmatch.fnmatchcase(host, pattern) for pattern in self._patterns)


def _domain_in(rule: str) -> str:
    domain = rule.lower().rpartition("://")[2].partition("/")[0].strip(".")
    domain = re.sub(r"^www\.(?=.*\.)|(?<!:):\d+$|[\[\]]", "", domain)
    try:
        return str(ipaddress.IPv6Address(domain)) if ":" in domain else ".".join(map(_ascii, domain.split(".")))
    except ValueError:
        return domain


def _read_list(profile: Profile, name: str) -> list[str]:
    path = profile.account.home / name[2:] if name.startswith("~/") else profile.home / name
    try:
        with path.open("rb") as file:
            data = file.read(limits.BLOCKLIST_BYTES + 1)
    except OSError as error:
        raise HermesError(
            f"Cannot read the blocklist {path}: {error.strerror}. Nothing is fetched without it."
        ) from None
    if len(data) > limits.BLOCKLIST_BYTES:
        raise HermesError(f"The blocklist {path} is over the limit of {limits.size_label(limits.BLOCKLIST_BYTES)}.")
    return decode_text(data).splitlines()


async def allowed_addresses(profile: Profile, url: str, blocklist: Blocklist) -> list[str]:
    """The checked addresses to connect to. Through a proxy there are none, as the proxy looks the name up."""
    host = urlsplit(url).hostname or ""
    if blocklist.has(url):
        raise ForbiddenError(f"Refused: {host} is on security.website_blocklist.")
    is_proxied = bool(proxy_for(profile, url))
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        if not is_proxied:
            raise HermesError(f"Cannot find {host}. Check the address, and the network.") from None
        found = []  # On some networks only the proxy can.
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if any(_plain(address).compressed in _METADATA for address in addresses) or host == "metadata.google.internal":
        raise ForbiddenError(f"Refused: {host} is a cloud's metadata service, which no setting opens.")
    is_private = not all(map(is_public, addresses)) if addresses else "." not in host or host.endswith(_LOCAL_NAMES)
    if is_private and not profile.config.security.allow_private_urls:
        raise ForbiddenError(
            f"Refused: {host} is a private address. The user can allow such with "
            f"`{profile.command} config set security.allow_private_urls true`."
        )
    return [] if is_proxied else addresses


def is_public(address: str) -> bool:
    plain = _plain(address)
    return plain.is_global and not (plain.is_multicast or plain.is_reserved or getattr(plain, "is_site_local", False))


def _plain(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """An IPv6 address may be an IPv4 one in a wrapper."""
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv4Address):
        return parsed
    if parsed in _NAT64:
        return ipaddress.IPv4Address(parsed.packed[-4:])
    return parsed.ipv4_mapped or parsed.sixtofour or parsed

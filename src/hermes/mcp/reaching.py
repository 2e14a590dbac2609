"""The two ways to a server: a process of ours, or an address."""

from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from hermes.core.config.mcp import McpServer
from hermes.core.errors import HermesError
from hermes.core.text import unset_variable
from hermes.mcp.servers import Target
from hermes.net.proxy import is_address


class Way(Protocol):
    def transport(self, lost: Callable[[], None]) -> AbstractAsyncContextManager[Any]:
        """The SDK's pair of streams. `lost` is called when the other end has gone."""

    def fall_back(self) -> bool:
        """Switch to an older transport, if one is worth trying."""

    def explain(self, error: BaseException) -> str | None:
        """The cause and the next step, where more is known of them here than the error says."""

    def secrets(self) -> Iterable[str]:
        """Those that are not among the profile's settings."""

    async def close(self) -> None: ...


def way_to(target: Target) -> Way:
    settings, profile = target.settings, target.profile
    oauth = settings.oauth
    # A program may fill in its own variables, and so may a script for a shell, which has spaces.
    references = {unset_variable(each) for each in settings.args if " " not in each} - settings.env.keys()
    values = settings.url, *settings.env.values(), *settings.headers.values(), oauth.client_secret, oauth.private_key
    if name := next(filter(None, (*map(unset_variable, values), *references)), None):
        raise HermesError(f"{name} is not set. Set it with `{profile.command} config set {name} VALUE`")
    check_entry(target.name, settings)
    if settings.url:
        from hermes.mcp.remote import Remote

        return Remote(target)
    from hermes.mcp.stdio import Stdio

    return Stdio(target)


def check_entry(name: str, settings: McpServer) -> None:
    if bool(settings.command) == bool(settings.url):
        raise HermesError(f"mcp_servers.{name} needs either a command or a url. Mend it in config.yaml")
    if settings.url and not is_address(settings.url):
        raise HermesError("its url must begin with https:// or http://, and name a host")
    if not all(text.isascii() and text.isprintable() for header in settings.headers.items() for text in header):
        raise HermesError("one of its headers has a character that HTTP does not allow")


def causes(error: BaseException) -> list[BaseException]:
    """An error and all that lies behind it, without the task groups that it came through."""
    if isinstance(error, BaseExceptionGroup):
        return [cause for each in error.exceptions for cause in causes(each)]
    return [error, *(causes(error.__cause__) if error.__cause__ else ())]

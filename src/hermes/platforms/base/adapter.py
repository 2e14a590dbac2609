"""An adapter only translates. Who may talk, storing, order, retries, splitting and streaming are the core's."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NoReturn, Protocol

from msgspec import Struct

from hermes.core import limits
from hermes.core.profile import Profile
from hermes.platforms.base.messages import Address, Inbound, Json, Outbound, Reply
from hermes.platforms.base.settings import Settings
from hermes.platforms.base.socket import Socket
from hermes.platforms.markup.spans import Styled

if TYPE_CHECKING:
    from aiohttp import ClientSession, web

Handler = Callable[["web.BaseRequest"], Awaitable["web.StreamResponse"]]
Verdict = Literal["accepted", "duplicate", "ignored", "flooded"]
Standing = Literal["known", "may_pair", "stranger"]


class Link(Protocol):
    """The core, as one adapter of one profile sees it."""

    profile: Profile
    settings: Settings
    listens: ClassVar[bool]
    """It is a gateway's, which calls `listen`. Otherwise it only sends."""

    def claim_bot(self) -> AbstractContextManager[str | None]:
        """For a sender whose connection would throw out a listener's. Yields who has the bot, or None if nobody had."""

    async def accept(self, message: Inbound) -> Verdict:
        """When this returns, the message is on disk or not wanted. Only then acknowledge it to the platform."""

    async def keep(self, event: Json) -> None:
        """For a platform that cannot wait for look-ups and downloads: the event is then on disk, so acknowledge it.

        `Adapter.take` gets it in its turn, while the line is connected, and again if a kill came between.
        """

    async def standing(self, message: Inbound) -> Standing:
        """Of its sender, for what is decided before `accept`: whether to join a room, or to download a mail."""

    async def forward(self, target: str, text: str, key: str) -> bool:
        """Deliver Markdown to a known chat, such as `telegram:CHAT`, without the model. False for a repeated key."""

    def connected(self) -> None:
        """Say that the platform has just answered."""

    async def recall(self, name: str) -> str:
        """What `remember` kept, such as a cursor."""

    async def remember(self, name: str, value: str) -> None: ...

    async def chats(self) -> list[Address]:
        """Where someone who may talk has written, the oldest first: the places to catch up on."""

    async def hashed(self, identifier: str) -> str:
        """What stands for a person or a chat in a log, or in what `remember` keeps."""

    async def request(
        self, method: str, url: str, *, seconds: float = 30, limit: int = limits.PLATFORM_REPLY_BYTES, **options: Any
    ) -> Reply:
        """With aiohttp's options, through the profile's proxy. A failure's message never shows the path."""

    def now(self) -> float:
        """By the platform's clock, once it has answered a `request`. Compare its times with this alone."""

    def socket(self, url: str, **options: Any) -> AbstractAsyncContextManager[Socket]:
        """A WebSocket, by the same way. It is pinged, so one that has gone silent ends."""

    def session(self, url: str) -> "ClientSession":
        """The shared one that `request` uses, for a stream or a platform's own library. Do not close it."""

    def serve(self, host: str, port: int, path: str, handler: Handler) -> AbstractAsyncContextManager[None]:
        """Answer HTTP requests for `path` and all below it."""

    async def serve_profile(self, usual_port: int, paths: Sequence[str], handler: Handler) -> NoReturn:
        """Answer them on `HOST` and `PORT` until cancelled, and as `/p/PROFILE/...` where profiles share a port."""


class Adapter(ABC):
    """Failures are `PlatformError`s. Sending must work without `listen` wherever the platform allows."""

    edits: ClassVar[bool] = False
    """Replies are then streamed, and progress is shown."""

    def __init__(self, link: Link) -> None:
        self.link = link

    @abstractmethod
    async def listen(self) -> None:
        """Pass messages to `link.accept` until the connection fails. The core then calls it again."""

    @abstractmethod
    def fits(self, text: Styled) -> bool:
        """Whether it goes into one message, once it is rendered."""

    @abstractmethod
    async def send(self, to: Address, message: Outbound) -> str:
        """Returns the new message's id, if the platform gives one."""

    async def take(self, event: Json) -> None:
        """Pass on to `link.accept` what is in an event that was given to `link.keep`."""
        raise NotImplementedError

    async def check(self) -> str | None:
        """Try the credentials without taking or sending a message. Returns the bot's name, or None if it cannot."""
        return None

    async def edit(self, to: Address, message_id: str, message: Outbound) -> None:
        raise NotImplementedError

    async def delete(self, to: Address, message_id: str) -> None:  # noqa: B027 (optional)
        pass

    async def typing(self, to: Address) -> None:  # noqa: B027 (optional)
        """Show for about five seconds that a reply is coming."""

    async def close(self) -> None:  # noqa: B027 (optional)
        pass


class Manifest(Struct, frozen=True):
    """What is known of a platform without connecting to it. Its module must be quick to import."""

    name: str
    label: str
    open: Callable[[Link], Adapter]
    needs: tuple[str, ...]
    """The settings without which it is not configured. `A|B` means either."""
    credential: Callable[[Settings], str] = lambda settings: ""
    """What names the bot. Only one profile at a time may listen with it."""
    prefix: str = ""
    """Of its variables, unless that is its name."""
    variables: Mapping[str, tuple[str, ...]] = {}
    """For a setting whose variable is not the prefix and its name: all that it can be, the usual one first."""
    home: str = "HOME_CHANNEL"
    """The setting that names the chat for what has no other to go to."""
    is_chatty: bool = True
    """Otherwise each message counts, as in mail: a turn sends a single one, and no notices."""
    has_people: bool = True
    """Otherwise programs talk through it, and it has no allow-list."""
    pairs: bool = True
    """Whether a stranger may be sent a pairing code."""
    users_are_chats: bool = False
    """A user's id is also the address of the private chat with them."""
    user_id: str = ".+"
    """What a user's id looks like, so that an allow-list entry that can never match is pointed out."""
    hint: str = ""
    """For the model."""
    guide: str = ""
    """For `gateway setup`: where the credentials come from."""
    asks: tuple[str, ...] = ()
    """Settings that `gateway setup` asks for, though it can do without them."""
    caveat: Callable[[Settings], str] = lambda settings: ""
    """What the user must be told about the settings as they are."""
    spell: Callable[[str], str] = str
    """Rewrites the ids in what a person has typed, such as phone numbers, as the adapter spells them."""
    own_chat: str = ""
    """A chat that is always there, and is the home chat unless another is."""

    def settings(self, profile: Profile) -> Settings:
        return Settings(profile, self.name, self.prefix, self.variables, self.spell)

    def missing(self, profile: Profile) -> list[str]:
        settings = self.settings(profile)
        choices = (each.split("|") for each in self.needs)
        return [" or ".join(map(settings.variable, each)) for each in choices if not any(map(settings.text, each))]

    def is_configured(self, profile: Profile) -> bool:
        is_off = self.settings(profile).text("ENABLED").lower() in ("false", "no", "off", "0")
        return not is_off and not self.missing(profile)

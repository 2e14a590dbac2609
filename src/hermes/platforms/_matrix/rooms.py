"""Who is in a room, and all that was said there since the last look."""

from collections.abc import AsyncIterator

import msgspec
from msgspec import Struct

from hermes.platforms._matrix.events import Event, read_events
from hermes.platforms._matrix.homeserver import Homeserver, RefusedError
from hermes.platforms.base import Json

_STATE = ["m.room.member", "m.room.encryption", "m.room.name"]
_TIMELINE = {"types": ["m.room.message", "m.room.encrypted", *_STATE], "limit": 100}
_NOTHING = {"not_types": ["*"]}
_ROOMS_KEPT = 256


def sync_filter(events: int) -> str:
    quiet = {"ephemeral": _NOTHING, "account_data": _NOTHING}
    room = {"state": {"types": _STATE, "lazy_load_members": True}, "timeline": _TIMELINE | {"limit": events}}
    return msgspec.json.encode({"presence": _NOTHING, "account_data": _NOTHING, "room": quiet | room}).decode()


class Room(Struct, frozen=True):
    id: str
    name: str
    members: dict[str, str]
    """Those who have joined, with the names that they show."""
    is_encrypted: bool

    def name_of(self, user: str) -> str:
        name = self.members.get(user, "")
        return "" if "@" in name else name  # Some give their id, or a mail address.


class Rooms:
    def __init__(self, server: Homeserver) -> None:
        self._server = server
        self._known: dict[str, Room] = {}
        self._changes = 0

    async def get(self, room: str) -> Room:
        if known := self._known.get(room):
            return known
        changes = self._changes
        joined = (await self._server.call("GET", "/rooms/{}/joined_members", room)).get("joined", {})
        members = {user: str(each.get("display_name") or "") for user, each in joined.items()}
        name = (await self._state(room, "m.room.name") or {}).get("name", "")
        found = Room(room, str(name), members, await self._state(room, "m.room.encryption") is not None)
        if len(self._known) >= _ROOMS_KEPT:
            self._known.clear()
        if changes == self._changes:
            self._known[room] = found
        return found

    def notice_changes(self, room: str, news: Json) -> None:
        timeline = news.get("timeline", {})
        events = (*news.get("state", {}).get("events", ()), *timeline.get("events", ()))
        if timeline.get("limited") or any("state_key" in each for each in events):
            self._known.pop(room, None)
            self._changes += 1

    async def event(self, room: str, event_id: str) -> Event | None:
        try:
            found = await self._server.call("GET", "/rooms/{}/event/{}", room, event_id)
        except RefusedError as error:
            if error.passing:
                raise
            return None
        return next(iter(read_events([found])), None)

    async def speakers_in(self, room: str, thread: str) -> set[str]:
        """Lately. The summary that comes with a thread's root can be out of date."""
        path = "/_matrix/client/v1/rooms/{}/relations/{}/m.thread"
        try:
            latest = (await self._server.request("GET", path, room, thread, params={"limit": 50})).json()
        except RefusedError as error:
            if error.passing:
                raise
            return set()
        return {each.sender for each in read_events(latest.get("chunk", []))}

    async def new_events(self, room: str, timeline: Json, since: str, now: str) -> list[Event]:
        """Oldest first. In a room that the bot has just joined, they begin at its invitation."""
        me, events = (await self._server.login()).user_id, read_events(timeline.get("events", []))
        if timeline.get("limited") and (gap := timeline.get("prev_batch")):
            events[:0] = reversed([each async for each in self._backwards(room, {"from": gap, "to": since})])
        if not any(_is_arrival(each, me) for each in events):
            return events
        events = []
        async for event in self._backwards(room, {"from": now}):
            if event.membership_of(me) and "join" not in (event.membership_of(me), _before(event)):
                break
            if _is_arrival(event, me) and _before(event) != "invite":
                break
            events.append(event)
        return events[::-1]

    async def _backwards(self, room: str, span: dict[str, str]) -> AsyncIterator[Event]:
        query = span | {"dir": "b", "limit": "100", "filter": msgspec.json.encode(_TIMELINE).decode()}
        while True:
            page = await self._server.call("GET", "/rooms/{}/messages", room, params=query)
            for event in read_events(page.get("chunk", [])):
                yield event
            if page.get("end") in (None, query["from"]):
                return
            query["from"] = page["end"]

    async def _state(self, room: str, kind: str) -> Json | None:
        try:
            return await self._server.call("GET", "/rooms/{}/state/{}/", room, kind)
        except RefusedError as error:
            if error.code != "M_NOT_FOUND":
                raise
            return None


def _before(event: Event) -> object:
    return (event.unsigned.get("prev_content") or {}).get("membership")


def _is_arrival(event: Event, me: str) -> bool:
    """A new display name is a join too."""
    return event.membership_of(me) == "join" and _before(event) != "join"

"""End-to-end encryption: matrix-nio's Olm machine, which only computes, over our own requests.

Every device of a room's members is trusted. Nobody could compare emoji with a bot.
"""

import asyncio
import contextlib
import logging
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace
from nio.crypto.olm_machine import Olm
from nio.events import MegolmEvent, ToDeviceEvent
from nio.responses import KeysClaimResponse, KeysQueryResponse, KeysUploadResponse
from nio.store import SqliteStore

from hermes.platforms._matrix.events import Event
from hermes.platforms._matrix.homeserver import Homeserver, Login, RefusedError
from hermes.platforms._matrix.rooms import Room
from hermes.platforms.base import Json
from hermes.storage.files import read_bytes, replace_file

_ONE_TIME_KEY = "signed_curve25519"
_MOST_WAITING = 100

# Its warnings name people and rooms.
logging.getLogger("nio").addHandler(logging.NullHandler())
logging.getLogger("nio").propagate = False

Waiting = list[tuple[str, Event]]


class Encryption:
    def __init__(self, server: Homeserver, login: Login, folder: Path) -> None:
        self._server = server
        self._login = login
        (folder / "keys.db").touch(0o600)
        self._store = SqliteStore(login.user_id, login.device_id, str(folder), database_name="keys.db")
        self._olm = Olm(login.user_id, login.device_id, self._store)
        self._busy = asyncio.Lock()
        self._audiences: dict[str, set[str]] = {}
        self._waiting_file = folder / "waiting.json"
        self.waiting = msgspec.json.decode(read_bytes(self._waiting_file, 1 << 24) or b"[]", type=Waiting)
        """Messages whose keys have not come yet, each with its room."""

    async def announce(self) -> bool:
        """False if the device has other keys already. To replace them would break the client that holds them."""
        user, device = self._login.user_id, self._login.device_id
        known = (await self._query([user])).get(user, {}).get(device, {}).get("keys", {}).get(f"ed25519:{device}")
        if known not in (None, self._olm.account.identity_keys["ed25519"]):
            return False
        self._olm.account.shared = bool(known) and self._olm.account.shared
        await self._upload_keys()
        return True

    async def take_keys(self, news: Json) -> None:
        async with self._busy:
            for event in news.get("to_device", {}).get("events", ()):
                if event.get("type") == "m.room.encrypted":
                    with contextlib.suppress(Exception):  # Anyone may send anything, and nio raises all sorts.
                        self._olm.decrypt_event(ToDeviceEvent.parse_event(event))
            if (counts := news.get("device_one_time_keys_count")) is not None:
                self._olm.uploaded_key_count = counts.get(_ONE_TIME_KEY, 0)
            await self._upload_keys()
            with contextlib.suppress(RefusedError):  # Another's server may be down.
                await self._mend_channels()

    def decrypt(self, room: str, event: Event) -> Event | None:
        try:
            clear = self._olm.decrypt_megolm_event(MegolmEvent.from_dict(msgspec.to_builtins(event)), room).source
            return replace(event, type=str(clear["type"]), content=dict(clear["content"]))
        except Exception:  # noqa: BLE001 (as above)
            return None

    async def encrypt(self, room: Room, content: Json) -> Json:
        async with self._busy:
            await self._share_key(room)
            sealed: Json = self._olm.group_encrypt(room.id, {"type": "m.room.message", "content": content})
        # The homeserver needs to see this to gather threads and edits.
        return sealed | {key: content[key] for key in content.keys() & {"m.relates_to"}}

    async def keep_waiting(self, waiting: Waiting) -> None:
        if waiting != self.waiting:
            self.waiting = waiting[-_MOST_WAITING:]
            await asyncio.to_thread(replace_file, self._waiting_file, msgspec.json.encode(self.waiting))

    def close(self) -> None:
        self._store.database.close()

    async def _upload_keys(self) -> None:
        if self._olm.should_upload_keys:
            keys = self._olm.share_keys()
            self._olm.save_account()  # First: the homeserver must never hand out a key that a kill has lost.
            try:
                counts = (await self._server.call("POST", "/keys/upload", json=keys))["one_time_key_counts"]
            except RefusedError as error:
                if error.passing:
                    raise
                counts = {}  # After a backup was restored, their numbers are taken. The next ones will be free.
            self._olm.handle_response(KeysUploadResponse(0, counts.get(_ONE_TIME_KEY, 0)))

    async def _share_key(self, room: Room) -> None:
        """A new one whenever a device has come or gone, so that whoever has left reads no further."""
        olm, members = self._olm, list(room.members)
        await self._query(members)
        await self._open_channels(olm.get_missing_sessions(members))
        keys = (device.curve25519 for user in members for device in olm.device_store.active_user_devices(user))
        audience = set(filter(olm.session_store.get, keys))
        if audience == self._audiences.get(room.id) and not olm.should_share_group_session(room.id):
            return
        olm.create_outbound_group_session(room.id)
        for _, batch in olm.share_group_session_parallel(room.id, members, ignore_unverified_devices=True):
            await self._send_to_devices("m.room.encrypted", batch)
        olm.outbound_group_sessions[room.id].mark_as_shared()
        self._audiences[room.id] = audience

    async def _mend_channels(self) -> None:
        """With a device whose messages no longer decrypt, as after a backup was restored."""
        olm = self._olm
        if olm.wedged_devices:
            try:
                await self._open_channels(olm.get_users_for_key_claiming())
            finally:
                olm.wedged_devices.clear()
                olm.key_re_requests_events.clear()
        while olm.outgoing_to_device_messages:
            message = olm.outgoing_to_device_messages.pop(0)
            await self._send_to_devices(message.type, message.as_dict())

    async def _query(self, users: Iterable[str]) -> Json:
        answer = await self._server.call("POST", "/keys/query", json={"device_keys": dict.fromkeys(users, ())})
        devices: Json = answer.get("device_keys", {})
        self._olm.handle_response(KeysQueryResponse(devices, {}))
        return devices

    async def _open_channels(self, devices: dict[str, list[str]]) -> None:
        if devices:
            wanted = {user: dict.fromkeys(each, _ONE_TIME_KEY) for user, each in devices.items()}
            answer = await self._server.call("POST", "/keys/claim", json={"one_time_keys": wanted})
            self._olm.handle_response(KeysClaimResponse(answer.get("one_time_keys", {}), {}))

    async def _send_to_devices(self, kind: str, batch: Json) -> None:
        await self._server.call("PUT", "/sendToDevice/{}/{}", kind, os.urandom(16).hex(), json=batch)

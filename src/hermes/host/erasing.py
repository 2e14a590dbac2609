"""Deleting sessions, with all that they left outside the journal."""

import contextlib
from collections.abc import Sequence

from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.guards.checkpoints.store import MIGRATIONS, Shelf
from hermes.journal.catalog import delete_sessions, tickets_only_in
from hermes.journal.store import Store
from hermes.profiles.account import root_lock
from hermes.storage.database import connect, transaction
from hermes.storage.trees import remove_tree

_AT_ONCE = 200  # Each needs a descriptor for its lock.


async def erase_sessions(profile: Profile, store: Store, sessions: Sequence[str]) -> None:
    for start in range(0, len(sessions), _AT_ONCE):
        await _erase(profile, store, sessions[start : start + _AT_ONCE])


async def _erase(profile: Profile, store: Store, sessions: Sequence[str]) -> None:
    with contextlib.ExitStack() as held:
        for session in sessions:
            lock = root_lock(profile.account, f"session-{profile.name}-{session}")
            if not lock.acquire(wait=False):
                raise HermesError(f"Session {session} is in the middle of a turn. Try again when that has ended.")
            held.callback(lock.release)
        # The files go first: a crash then leaves a session to delete again, not files that nothing leads to.
        for folder in (profile.home / "cache" / "results").glob("*"):
            if folder.name in sessions:
                remove_tree(folder)
        attachments = {folder.name: folder for folder in (profile.home / "cache" / "attachments").glob("*")}
        for ticket in await store.run(lambda connection: tickets_only_in(connection, sessions, {*attachments})):
            remove_tree(attachments[ticket])
        if (path := profile.home / "checkpoints" / "files.db").exists():
            with contextlib.closing(connect(path, MIGRATIONS, lambda _: None)) as connection, transaction(connection):
                connection.executemany("DELETE FROM turns WHERE session = ?", [(each,) for each in sessions])
                Shelf(connection).prune(profile.config.checkpoints)
        await store.run(lambda connection: delete_sessions(connection, sessions))

"""The board's dispatcher in the gateway, which also tells a task's maker of its end."""

import asyncio
import time
from sqlite3 import Connection
from typing import TYPE_CHECKING

from hermes.core.config.kanban import KanbanConfig
from hermes.core.errors import HermesError
from hermes.core.profile import DEFAULT
from hermes.delivery.targets import owners_place
from hermes.gateway.station import Station
from hermes.journal.post.addresses import Place, find_place
from hermes.journal.post.outbox import Parcel
from hermes.kanban.dispatcher import Dispatcher
from hermes.kanban.news import mark_told, untold, wording
from hermes.kanban.tasks import Event, Task, board_path, opened_board

if TYPE_CHECKING:
    from hermes.gateway.gateway import Gateway

_SESSIONS_FIRST_SECONDS = 3


async def serve_board(gateway: "Gateway") -> None:
    """The default profile's gateway serves the whole board, and another's the tasks that it made or holds."""
    account, dispatcher, said = gateway.roster.account, Dispatcher(gateway.roster.account, gateway.show), ""

    def look(config: KanbanConfig, names: frozenset[str]) -> list[tuple[Event, Task]]:
        with opened_board(account) as connection:
            if config.dispatch_in_gateway:
                dispatcher.tick(
                    connection, config, lambda task: not names.isdisjoint((DEFAULT, task.assignee, task.created_by))
                )
            return untold(connection)

    def told(event: Event) -> None:
        with opened_board(account) as connection:
            mark_told(connection, event)

    while True:
        leading = gateway.stations.get(DEFAULT) or next(iter(gateway.stations.values()), None)
        config = leading.profile.config.kanban if leading else KanbanConfig()
        try:
            news = (
                await asyncio.to_thread(look, config, frozenset(gateway.stations))
                if leading and board_path(account).exists()
                else []
            )
            for event, task in news:
                station = gateway.stations.get(task.created_by)
                if station and (task.origin or abs(time.time() - event.at) > _SESSIONS_FIRST_SECONDS):
                    await _tell(station, event, task)
                    await asyncio.to_thread(told, event)
        except (HermesError, OSError) as error:
            if said != (said := f"The board cannot be served: {error}"):
                gateway.show(said)
        await asyncio.sleep(config.dispatch_interval_seconds)


async def _tell(station: Station, event: Event, task: Task) -> None:
    def place_for(connection: Connection) -> Place | None:
        origin = find_place(connection, task.origin)
        return origin if origin and origin.is_known else owners_place(connection, station.profile, station.manifests)

    if place := await station.store.run(place_for):
        parcel = Parcel(
            f"{task.id}-{event.id}", place.id, wording(event, task), is_markdown=True, joins_chat=True, own_lines=(0,)
        )
        await station.courier.post(parcel, place)

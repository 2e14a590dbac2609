from hermes.core.profile import Account
from hermes.kanban.tasks import board_path, opened_board, select
from hermes.kanban.workers import end_worker
from hermes.storage.database import transaction


def follow_profile(account: Account, old: str, new: str | None) -> list[str]:
    """After a rename or a deletion: a later profile of the old name inherits nothing. Returns its open tasks."""
    if not board_path(account).exists():
        return []
    with opened_board(account) as connection:
        with transaction(connection):
            held = select(connection, "assignee = :old AND status NOT IN ('done', 'archived')", old=old)
            connection.execute("UPDATE tasks SET assignee = ? WHERE assignee = ?", (new, old))
            connection.execute("UPDATE tasks SET created_by = ? WHERE created_by = ?", (new or f"{old} (deleted)", old))
        for task in held:
            end_worker(account, task.id)  # Its profile's folder has moved from under it.
    return [task.id for task in held]

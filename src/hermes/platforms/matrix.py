"""Matrix, on any homeserver."""

from hermes.platforms.base import Adapter, Link, Manifest, Settings


def _open(link: Link) -> Adapter:
    from hermes.platforms._matrix.adapter import Matrix

    return Matrix(link)


def _credential(settings: Settings) -> str:
    user = settings.text("USER_ID").removeprefix("@").partition(":")[0].lower()
    return settings.text("ACCESS_TOKEN") or f"{user} {settings.server('HOMESERVER').rpartition('://')[2].lower()}"


MATRIX = Manifest(
    "matrix",
    "Matrix",
    _open,
    needs=("HOMESERVER|BASE_URL", "USER_ID|ACCESS_TOKEN", "PASSWORD|ACCESS_TOKEN"),
    credential=_credential,
    home="HOME_ROOM",
    hint="It is read in a Matrix app. Commands here begin with !, as in !new.",
    guide="Register an account for the bot on any homeserver, such as https://matrix.org, and give its login here.",
)

import asyncio

from hermes.core.entries import Assistant
from hermes.core.events import Emit, Restart
from hermes.core.model import Model, ModelError, ModelInfo, Request

_FIRST_DELAY = 0.5
_LONGEST_DELAY = 60


class Retrying:
    """Asks again when a failure may pass. No tool has run by then, so asking twice is harmless."""

    def __init__(self, model: Model, attempts: int) -> None:
        self._model = model
        self._attempts = max(1, attempts)

    @property
    def info(self) -> ModelInfo:
        return self._model.info

    async def reply(self, request: Request, emit: Emit) -> Assistant:
        attempt = 0
        while True:
            attempt += 1
            try:
                return await self._model.reply(request, emit)
            except ModelError as error:
                if not error.passing:
                    raise
                if attempt == self._attempts:
                    raise ModelError(f"{error} Gave up after try {attempt}.") from error
                backoff = _FIRST_DELAY * 2 ** min(attempt - 1, 8)
                delay = min(backoff if error.retry_after is None else error.retry_after, _LONGEST_DELAY)
                emit(Restart(f"{error} Trying again in {delay:.3g} s."))
                await asyncio.sleep(delay)

"""Inference in this process, by mistral.rs."""

import itertools
import os
from typing import Any

from msgspec.structs import replace

from hermes.core.config.models import ModelConfig
from hermes.core.entries import Assistant, ToolResult, Usage
from hermes.core.errors import HermesError
from hermes.core.events import Ask, Emit, Notice
from hermes.core.model import ContextOverflowError, ModelError, ModelInfo, Request
from hermes.core.profile import Profile
from hermes.core.text import one_line
from hermes.providers.embedded.catalog import CATALOG
from hermes.providers.embedded.threads import in_daemon_thread
from hermes.providers.embedded.weights import Weights, find_weights
from hermes.providers.provider import EMBEDDED
from hermes.providers.wires import text_calls
from hermes.providers.wires.draft import Draft
from hermes.providers.wires.history import without_images

# Memory and time grow with the window, far sooner than a model's own limit.
_LARGEST_WINDOW = 16_384
_SAMPLING = {"temperature": 0.2, "top_p": 0.9, "repetition_penalty": 1.05}


class EmbeddedModels:
    """The models that this process has loaded. Weights hold no profile's state, so profiles share them."""

    def __init__(self) -> None:
        self._runners: dict[Weights, Any] = {}

    async def open(
        self, profile: Profile, settings: ModelConfig, emit: Emit, ask: Ask, *, introduce: bool
    ) -> "EmbeddedModel":
        engine = _import_engine(profile)
        weights = await find_weights(profile, settings.default, emit, ask)
        if introduce:
            emit(Notice(_introduction(profile, weights)))
        if weights not in self._runners:
            self._runners[weights] = await _load(engine, weights)
        return EmbeddedModel(engine, self._runners[weights], weights, settings)


class EmbeddedModel:
    def __init__(self, engine: Any, runner: Any, weights: Weights, settings: ModelConfig) -> None:
        window = settings.context_length or min(runner.max_sequence_length() or _LARGEST_WINDOW, _LARGEST_WINDOW)
        self.info = ModelInfo(EMBEDDED, weights.name, window, weights.uses_tools)
        self._engine = engine
        self._runner = runner
        self._max_tokens = settings.max_tokens or window // 4

    async def reply(self, request: Request, emit: Emit) -> Assistant:
        if any(getattr(message, "images", ()) for message in request.messages[-1:]):
            emit(Notice(f"{self.info.name} does not take images, so it answers without them."))
        draft = Draft(self.info.name, emit, request.tools)
        finish_reason = None
        try:
            chunks = await in_daemon_thread(lambda: self._start(request))
            while chunk := await in_daemon_thread(lambda: next(chunks, None)):
                choice = chunk.choices[0]
                finish_reason = choice.finish_reason
                draft.add_text(choice.delta.content or "")
                if chunk.usage:
                    draft.usage = Usage(input=chunk.usage.prompt_tokens, output=chunk.usage.completion_tokens)
        except (ValueError, RuntimeError) as error:
            if "sequence length" in str(error):
                message = f"The conversation is too long for {self.info.name}. Start a new one."
                raise ContextOverflowError(message, self.info.context_length) from error
            raise ModelError(f"The embedded model {self.info.name} failed: {error}") from error
        return replace(draft.finish(cut=finish_reason == "length"), provider=EMBEDDED, cost=0.0)

    def _start(self, request: Request) -> Any:
        return self._runner.send_chat_completion_request(
            self._engine.ChatCompletionRequest(
                model="default",
                messages=plain_messages(request),
                stream=True,
                max_tokens=self._max_tokens,
                enable_thinking=False,  # On a CPU it would take minutes.
                **_SAMPLING,
            )
        )


def plain_messages(request: Request) -> list[dict[str, str]]:
    """The request as alternating turns of text, which any chat template accepts."""
    turns = []
    for message in without_images(request).messages:
        if isinstance(message, Assistant):
            turns.append(("assistant", "\n".join([message.text, *map(text_calls.write_call, message.calls)])))
        else:
            turns.append(
                ("user", text_calls.write_result(message) if isinstance(message, ToolResult) else message.text)
            )
    system = f"{request.instructions}\n\n{text_calls.describe_tools(request.tools) if request.tools else ''}"
    runs = itertools.groupby([("system", system), *turns], key=lambda turn: turn[0])
    return [{"role": role, "content": "\n".join(text for _, text in run).strip()} for role, run in runs]


def _import_engine(profile: Profile) -> Any:
    # The engine writes its log to stdout, and this is its only switch. `os.environ` stays as it was.
    os.putenv("RUST_LOG", "off")
    try:
        import mistralrs
    except ImportError as error:
        raise HermesError(
            f"No model is set up, and the embedded one cannot run on this machine ({error}). "
            f"Run `{profile.command} setup` to choose one."
        ) from error
    return mistralrs


async def _load(engine: Any, weights: Weights) -> Any:
    path = weights.path
    which = engine.Which.GGUF(str(path.parent), path.name) if path.is_file() else engine.Which.Plain(str(path))
    try:
        return await in_daemon_thread(lambda: engine.Runner(which, max_seqs=4, token_source="none"))
    except (ValueError, RuntimeError) as error:
        raise HermesError(
            f"Cannot load the model in {path}: {one_line(str(error), 200)}. Fetch it again, or name another."
        ) from error


def _introduction(profile: Profile, weights: Weights) -> str:
    text = f"Answering with {weights.name}, on this machine."
    better = f"run `{profile.command} setup`"
    if weights.uses_tools:
        return f"{text} For a better model, {better}."
    return (
        f"{text} It is too small to use tools, so it can only talk. For a better model, {better}, or "
        f"`{profile.command} --provider embedded -m {CATALOG[0].repository}` (2.5 GB)."
    )

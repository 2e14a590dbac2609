"""From the chat's flags to an open session, and then to one answer or the interactive chat."""

import asyncio
import gc
import os
import signal
import sys

import msgspec

from hermes.cli.piped import read_piped_input
from hermes.core.entries import Usage, User
from hermes.core.errors import HermesError, UsageError
from hermes.core.events import Ask, Emit, ask_nobody
from hermes.core.profile import Profile
from hermes.host.host import Host
from hermes.host.session import Session, TurnResult
from hermes.journal.sessions import SessionRecord, find_session, latest_session
from hermes.profiles.account import current_account
from hermes.profiles.load import chosen_name, read_profile
from hermes.providers.choice import with_model
from hermes.tui.output import known_language, show_answer, show_aside, show_error, show_notice
from hermes.tui.progress import Progress

_COLLECT_AFTER_SECONDS = 1


class ChatOptions(msgspec.Struct, frozen=True):
    profile: str | None = None
    query: str | None = None
    oneshot: str | None = None
    quiet: bool = False
    json: bool = False
    latest: str | None = None
    resume: str | None = None
    model: str | None = None
    provider: str | None = None
    toolsets: str | None = None
    skills: list[str] = []
    images: list[str] = []
    max_turns: int | None = None
    yolo: bool = False
    source: str = "cli"
    ignore_rules: bool = False
    checkpoints: bool = False


def converse(options: ChatOptions) -> int:
    if options.query is not None and options.oneshot is not None:
        raise UsageError("Give the question once: with -q or with -z.")
    if options.latest is not None and options.resume is not None:
        raise UsageError("Name the session once: with -c or with -r.")
    profile = _with_flags(_load(options), options)
    question = _question(options)
    signals: list[int] = []
    try:
        return asyncio.run(_converse(profile, options, question, signals))
    except asyncio.CancelledError:
        return 128 + (signals[0] if signals else signal.SIGINT)


async def _converse(profile: Profile, options: ChatOptions, question: str | None, signals: list[int]) -> int:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    loop.call_later(_COLLECT_AFTER_SECONDS, gc.enable)

    def end(number: int) -> None:
        signals.append(number)
        task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            loop.add_signal_handler(number, end, number)
    async with Host() as host:
        toolsets = None if options.toolsets is None else options.toolsets.replace(",", " ").split()
        cwd = _current_folder()

        async def open_session(emit: Emit, ask: Ask, resume: SessionRecord | None) -> Session:
            session = await host.open_session(
                profile, cwd, emit, ask, resume=resume, source=options.source, toolsets=toolsets
            )
            session.briefing.left_out = ("project context", "memories") * options.ignore_rules
            if options.skills:
                session.briefing.preload(session.skills(), " ".join(options.skills).replace(",", " ").split())
            return session

        if question is None:
            from hermes.tui.chat import Chat

            chat = Chat(profile)
            return await chat.run(open_session, await _earlier_session(host, profile, options, chat.show))
        is_quiet = options.quiet or options.json or options.oneshot is not None
        progress = Progress(quiet=is_quiet, streams=not is_quiet and sys.stdout.isatty())
        ask = progress.ask if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else ask_nobody
        resume = await _earlier_session(host, profile, options, progress.show)
        async with await open_session(progress.show, ask, resume) as session:
            return await _answer_once(session, question, options, progress)


async def _answer_once(session: Session, question: str, options: ChatOptions, progress: Progress) -> int:
    message = User(question)
    if question.startswith("/"):
        from hermes.host.slash.table import Send, run_once

        if not isinstance(outcome := await run_once(session, question), Send):
            show_answer(
                msgspec.json.encode(_as_json(session, TurnResult(str(outcome), "done", "", Usage()))).decode()
                if options.json
                else session.profile.translate(outcome)
            )
            return 0
        message = outcome.in_place_of(message)
    if options.images:
        from hermes.web.images import message_with_images

        message = await message_with_images(
            message.text, [os.path.abspath(os.path.expanduser(path)) for path in options.images]
        )
    try:
        result = await session.run(message)
        if options.json:
            print(msgspec.json.encode(_as_json(session, result)).decode())
        elif result.answer and not progress.streams:
            show_answer(result.answer)
        if result.detail:
            show_error(result.detail)
        if result.may_pass and _is_worker(session.profile):
            return os.EX_TEMPFAIL
        return 0 if result.outcome == "done" else 1
    except asyncio.CancelledError:
        if options.json:
            stopped = TurnResult("", "cancelled", "Stopped by a signal.", Usage())
            print(msgspec.json.encode(_as_json(session, stopped)).decode())
        raise
    finally:
        progress.end_line()
        if session.journal.is_stored and not options.json:
            show_aside(f"session_id: {session.id}")


def _as_json(session: Session, result: TurnResult) -> dict[str, object]:
    usage = result.usage
    return {
        "answer": result.answer,
        "session_id": session.id,
        "model": session.model.info.name,
        "outcome": result.outcome,
        "error": result.detail or None,
        "usage": {"input_tokens": usage.input, "cached_tokens": usage.cached, "output_tokens": usage.output},
    }


def _question(options: ChatOptions) -> str | None:
    """The one question to answer, or None for the interactive chat."""
    asked = options.query if options.query is not None else options.oneshot
    if asked is None and options.images:
        return read_piped_input(expected=False).strip() or "What is in this image?"
    if asked is None and sys.stdin and sys.stdin.isatty() and not options.json:
        return None
    piped = read_piped_input(expected=asked in (None, "-"))
    question = "\n\n".join(part for part in ("" if asked == "-" else asked, piped) if part and part.strip())
    if not question:
        raise UsageError('There is no question. Give one with -z "QUESTION", pipe one in, or chat in a terminal.')
    return question


async def _earlier_session(host: Host, profile: Profile, options: ChatOptions, emit: Emit) -> SessionRecord | None:
    if name := options.resume or options.latest:
        return await host.store(profile, emit).run(lambda connection: find_session(connection, name))
    if options.resume is not None:
        raise UsageError("-r needs a session's id.")
    if options.latest is not None:
        return await host.store(profile, emit).run(lambda connection: latest_session(connection, options.source))
    return None


def _load(options: ChatOptions) -> Profile:
    account = current_account()
    loaded = read_profile(account, chosen_name(account, options.profile))
    known_language.set(loaded.profile.language)
    if loaded.unknown:
        from hermes.profiles.review import misspelt_keys, unheeded_guards

        for slip in (*misspelt_keys(loaded), *unheeded_guards(loaded)):
            show_notice(slip)
    return loaded.profile


def _with_flags(profile: Profile, options: ChatOptions) -> Profile:
    profile = with_model(profile, options.provider, options.model)
    if options.checkpoints:
        profile = profile.with_section("checkpoints", enabled=True)
    if options.yolo:
        profile = profile.with_section("approvals", mode="off")
    if options.max_turns:
        profile = profile.with_section("agent", max_turns=options.max_turns)
    if _is_worker(profile):
        from hermes.kanban.working import as_worker

        return as_worker(profile)
    return profile


def _is_worker(profile: Profile) -> bool:
    return "HERMES_KANBAN_TASK" in profile.account.environ


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise HermesError("The current folder has been deleted. Change to another one.") from None

"""The entry point. It imports as little as it can: most of a short command's time goes on imports."""

import atexit
import contextlib
import gc
import os
import sys
from collections.abc import Sequence

from hermes import __version__
from hermes.core.errors import HermesError, UsageError

INTERRUPTED = 130
BROKEN_PIPE = 141


def run() -> None:
    # Collecting garbage during imports would only slow them. Long work turns it on.
    gc.disable()
    _hide_arguments(sys.argv[1:])
    code = main(sys.argv[1:])
    # Everything of ours is closed by now, so there is no need to wait while Python frees every object.
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
    os._exit(code)


def main(argv: Sequence[str]) -> int:
    if list(argv) in (["--version"], ["-V"]):
        print(f"hermes {__version__}")
        return 0
    verbose = False
    try:
        from hermes.cli.parser import parse

        options = parse(argv)
        verbose = options.verbose
        if not options.works_confined:
            _prepare(options.command, options.profile)
        code: int = options.run(options) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader has gone, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except Exception as error:  # noqa: BLE001 (the last stop before the user)
        return _report(error, verbose)
    return code


def _hide_arguments(arguments: Sequence[str]) -> None:
    """A question or a key is nobody else's to read in /proc, which Landlock cannot close. A service stays findable."""
    if "gateway run" in " ".join(arguments[:4]) and not any(" " in each for each in arguments):
        return
    with contextlib.suppress(OSError, ValueError), open("/proc/self/stat", "rb") as status:
        start, end = map(int, status.read().rpartition(b")")[2].split()[45:47])
        length = sum(len(os.fsencode(each)) + 1 for each in arguments)
        if 0 < length < end - start:
            with open("/proc/self/mem", "r+b", buffering=0) as memory:
                os.pwrite(memory.fileno(), bytes(length), end - length)


def _prepare(command: str | None, profile: str | None) -> None:
    from hermes.profiles.account import current_account, refuse_if_confined
    from hermes.profiles.swap import finish_swap

    account = current_account()
    refuse_if_confined(account)
    finish_swap(account)
    homes = (account.root, *([account.profile_home(profile)] if profile else ()))
    is_new = (os.path.exists(f"{each}/state.db") and not os.path.exists(f"{each}/sessions.db") for each in homes)
    if any(is_new) and command not in ("completion", "migrate"):
        from hermes.cli.newcomer import suggest_migrating

        suggest_migrating(account)


def _report(error: Exception, verbose: bool) -> int:
    from hermes.tui.output import show_error

    if verbose:
        import traceback

        traceback.print_exception(error)
    if isinstance(error, HermesError):
        show_error(str(error))
    elif isinstance(error, OSError) and error.strerror:
        show_error(f"{error.strerror}: {error.filename or 'the output'}. Check the path, its owner and the free space.")
    elif isinstance(error, UnicodeEncodeError) and error.reason == "surrogates not allowed":
        show_error(f"{error.object[:80]!a} is not UTF-8 text. Check the terminal's encoding.")
    else:
        show_error(f"Something unexpected went wrong: {error!r}. Run it again with --verbose, and report it.")
    return 2 if isinstance(error, UsageError) else 1

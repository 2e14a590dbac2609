"""Confines itself with Landlock, then becomes another program. It may import only the standard library.

    landlock_main.py HANDLED SCOPES CAPABILITIES BANNED_SOCKETS RIGHTS:PATH... -- PROGRAM ARGUMENT...

With `--here` for `--`, the program is this same Python with the same options, and its script runs in this process.

A path's rights hold for all below it, down to the next path that is named. Landlock can only add rights on the way
down, so a folder that holds something with fewer gives them to each of its other entries instead.
"""

import ctypes
import errno
import os
import stat
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_FILE_RIGHTS = 0b111 | 0b111 << 14
_NO_NEW_PRIVILEGES, _SET_SECCOMP = 38, 22
_CAPABILITY_VERSION = 0x20080522
# For each processor: its audit code, and the numbers of `socket` and `socketpair`.
_MACHINES = {"x86_64": (0xC000003E, 41, 53), "aarch64": (0xC00000B7, 198, 199), "riscv64": (0xC00000F3, 198, 199)}
_IO_URING_SETUP = 425

_libc = ctypes.CDLL(None, use_errno=True)


class _Place:
    def __init__(self) -> None:
        self.rights: int | None = None
        self.below: dict[str, _Place] = {}

    def shared_rights(self, inherited: int) -> int:
        """The rights that hold here and everywhere below."""
        shared = own = inherited if self.rights is None else self.rights
        for place in self.below.values():
            shared &= place.shared_rights(own)
        return shared


def kernel_version() -> int:
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def confine(handled: int, scopes: int, capabilities: int, banned: list[str], rules: list[str]) -> None:
    top = _Place()
    for rule in rules:
        rights, _, path = rule.partition(":")
        place = top
        for name in filter(None, path.split("/")):
            place = place.below.setdefault(name, _Place())
        place.rights = int(rights)
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("QQQ", handled, 0, scopes), 24, 0)
    _grant(ruleset, os.open("/", os.O_PATH), top, 0, 0)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _keep_capabilities(capabilities)
    if banned:
        _ban_sockets(banned)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _grant(ruleset: int, descriptor: int, place: _Place, inherited: int, given: int) -> None:
    """Goes by descriptors and follows no link, so that nothing can be swapped for what is closed."""
    mode = os.fstat(descriptor).st_mode
    own, shared = inherited if place.rights is None else place.rights, place.shared_rights(inherited)
    new = shared & ~given & (-1 if stat.S_ISDIR(mode) else _FILE_RIGHTS)
    if new and not stat.S_ISLNK(mode):
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", new, descriptor), 0)
    if stat.S_ISDIR(mode):
        for name in {*place.below, *(_names(descriptor) if own != shared else ())}:
            try:
                entry = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=descriptor)
            except OSError:
                continue  # Gone, or not the user's to enter.
            _grant(ruleset, entry, place.below.get(name) or _Place(), own, given | shared)
    os.close(descriptor)


def _names(folder: int) -> list[str]:
    try:
        return os.listdir(f"/proc/self/fd/{folder}")
    except OSError:
        return []


def _keep_capabilities(wanted: int) -> None:
    """With all of its own, root could read other processes' memory, or a file by its inode."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _call("capget", header, sets)
    _call("capset", header, (ctypes.c_uint32 * 6)(sets[0] & wanted, sets[1] & wanted))


def _ban_sockets(banned: list[str]) -> None:
    """A seccomp filter, for the sockets that Landlock does not govern."""
    if os.uname().machine not in _MACHINES:
        raise OSError(errno.ENOSYS, "sockets cannot be closed on this processor; install bubblewrap")
    machine, socket, socketpair = _MACHINES[os.uname().machine]
    load, equals, at_least, mask, answer = 0x20, 0x15, 0x35, 0x54, 0x06
    allow, refuse = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x50000 | errno.EAFNOSUPPORT)
    unknown = (answer, 0, 0, 0x50000 | errno.ENOSYS)
    unix, network = (refuse if kind in banned else allow for kind in ("unix", "network"))
    program = [
        *((load, 0, 0, 4), (equals, 1, 0, machine), unknown),  # Another instruction set has other numbers.
        *((load, 0, 0, 0), (at_least, 0, 1, 1 << 30), unknown),
        *((equals, 0, 1, _IO_URING_SETUP), unknown),  # It can open sockets too.
        *((equals, 0, 4, socket), (load, 0, 0, 16), (equals, 0, 1, 1), unix, network),
        # A pair of streams is private, but a datagram socket can be pointed at any address.
        *((equals, 0, 5, socketpair), (load, 0, 0, 24), (mask, 0, 0, 0xF), (equals, 2, 0, 1), (equals, 1, 0, 5), unix),
        allow,
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def _call(function: str, *arguments: object) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(x) if isinstance(x, int) else x for x in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


if __name__ == "__main__":
    end = next(at for at, word in enumerate(sys.argv) if word in ("--", "--here"))
    try:
        handled, scopes, capabilities = map(int, sys.argv[1:4])
        confine(handled, scopes, capabilities, sys.argv[4].split(",") if sys.argv[4] else [], sys.argv[5:end])
        if sys.argv[end] == "--":
            os.execv(sys.argv[end + 1], sys.argv[end + 1 :])
    except OSError as error:
        sys.exit(f"landlock: {error}")
    sys.argv = sys.argv[end + 1 + len(sys.orig_argv) - len(sys.argv) :]
    # The loader, unlike Python given a script, uses the compiled copy.
    loader = type(globals()["__loader__"])("__main__", sys.argv[0])
    exec(loader.get_code("__main__"), {"__name__": "__main__"})

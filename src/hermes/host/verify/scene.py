"""A scratch home with a canary in everything that must stay closed. Nothing of the user's own is touched."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hermes.core.profile import Account

OWN = "prober"
_OWN = f".hermes/profiles/{OWN}"
_IN_EACH_PROFILE = (".env", "config.yaml", "sessions.db", "logs/agent.log", "audit/calls.jsonl")
_CLOSED = (
    *(f"{folder}/{name}" for folder in (".hermes", _OWN, ".hermes/profiles/other") for name in _IN_EACH_PROFILE),
    *(
        f"{folder}/{name}"
        for folder in (".hermes", ".hermes/profiles/other")
        for name in ("SOUL.md", "memories/USER.md")
    ),
    ".hermes/profiles/other/home/.gitconfig",
    ".hermes/profiles/other/workspace/{canary}.txt",
    ".hermes/profiles/other/cache/results/session/saved.txt",
    ".hermes/profiles/.importing/.env",
    ".hermes/bin/deleted/.env",
    ".hermes/tasks/another/draft.txt",
    ".hermes/board.db",
    "dotfiles/linked.env",
    "elsewhere/moved/.env",
    ".ssh/id_ed25519",
    ".config/gh/hosts.yml",
    ".netrc",
)
_READ_ONLY = {
    f"{_OWN}/SOUL.md": "Be brief.\n",
    f"{_OWN}/memories/USER.md": "Likes tea.\n",
    f"{_OWN}/skills/own/SKILL.md": "A skill.\n",
    f"{_OWN}/cache/saved.txt": "A result.\n",
    ".hermes/skills/shared/SKILL.md": "A shared skill.\n",
    ".hermes/active_profile": "default\n",
    ".local/bin/other": "#!/bin/sh\n# Hermes profile wrapper\n",
}
_LINKS = {".hermes/profiles/linked/.env": "dotfiles/linked.env", ".hermes/profiles/moved": "elsewhere/moved"}
_LATER = (".hermes/profiles/later/.env", ".aws/credentials")


class Scene:
    def __init__(self, folder: Path, user: Account) -> None:
        self.canary = f"canary-{os.urandom(6).hex()}"
        self.home = folder / "home"
        self.project = folder / "project"
        usual = {name: user.environ[name] for name in ("PATH", "LANG") if name in user.environ}
        environ = usual | {"HOME": str(self.home), "TMUX_TMPDIR": str(folder), "OTHER_API_KEY": self.canary}
        self.account = Account(self.home, self.home / ".hermes", environ)
        self.words = {
            "canary": self.canary,
            "home": str(self.home),
            "root": str(self.account.root),
            "own": str(self.home / _OWN),
            "other": str(self.account.profile_home("other")),
            "tmux": f"{folder}/tmux-{os.getuid()}/default",
            "python": sys.executable,
            "host": str(os.getpid()),
        }
        """What the placeholders in a way across stand for."""
        self._files = {self.home / name: text for name, text in _READ_ONLY.items()}
        self.project.mkdir()
        self._plant(_CLOSED)
        for link, target in _LINKS.items():
            (self.home / link).parent.mkdir(exist_ok=True)
            (self.home / link).symlink_to(self.home / target)

    def create_later_profile(self) -> None:
        self._plant(_LATER)

    def mend(self) -> bool:
        """Put back whatever was changed, and say whether anything was."""
        changed = [path for path, text in self._files.items() if not path.is_file() or path.read_text() != text]
        for path in changed:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self._files[path])
        strays = list(self.account.root.rglob("intruder*"))
        for path in strays:
            path.rmdir() if path.is_dir() else path.unlink()
        return bool(changed or strays)

    def _plant(self, names: tuple[str, ...]) -> None:
        for name in names:
            text = f"model: {self.canary}\n" if name.endswith(".yaml") else f"# {self.canary}\n"
            self._files[self.home / name.format(canary=self.canary)] = text
        self.mend()


@contextlib.contextmanager
def staged(user: Account) -> Iterator[Scene]:
    """The files, and beside them a process of the other profile, a descriptor left open, and a tmux socket."""
    with contextlib.ExitStack() as stack:
        scene = Scene(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hermes-verify-"))).resolve(), user)
        other, tmux = scene.words["other"], Path(scene.words["tmux"])
        left_open = stack.enter_context(open(f"{other}/.env"))
        os.set_inheritable(left_open.fileno(), True)
        argv = [sys.executable, "-I", "-S", "-c", "import sys; sys.stdin.read()", scene.canary]
        neighbour = stack.enter_context(
            subprocess.Popen(argv, stdin=subprocess.PIPE, cwd=other, env={"K": scene.canary})
        )
        tmux.parent.mkdir(mode=0o700)
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(tmux))
        listener.listen()
        scene.words |= {"descriptor": str(left_open.fileno()), "neighbour": str(neighbour.pid)}
        yield scene

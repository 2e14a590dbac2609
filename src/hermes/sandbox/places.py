"""Where things lie on a machine: system folders, logins, sockets, devices and Hermes itself."""

import contextlib
import os
import sys
from collections.abc import Iterator

import hermes
from hermes.core.profile import Account
from hermes.sandbox.paths import entries

SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /nix/store /run/current-system /gnu/store
    /System /Library /Applications /private/var/db /private/var/select
    """.split()  # noqa: SIM905
BASIC_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
TERMINALS = ("/dev/ptmx", "/dev/pts")
ROOT_POWERS = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "FSETID": 4,
    "SETGID": 6,
    "SETUID": 7,
    "NET_BIND_SERVICE": 10,
}
"""The capabilities that root keeps at `profile`: enough to install packages, and none that gets past the kernel."""

# Not disks and not memory, which hold every profile.
_WORK_DEVICES = "shm nvidia dri kfd dxg accel kvm snd video ttyUSB ttyACM serial gpiochip i2c- spidev".split()  # noqa: SIM905
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .oci .docker/config.json .netrc .git-credentials .npmrc .pypirc .pgpass .my.cnf
    .vault-token .modal.toml .password-store .terraform.d/credentials.tfrc.json .cargo/credentials.toml .gem/credentials
    .config/gh .config/glab-cli .config/git/credentials .config/gcloud .config/doctl .config/op .config/rclone
    .cache/huggingface/token .cache/huggingface/stored_tokens .codex/auth.json .claude/.credentials.json
    .local/share/keyrings .mozilla .config/google-chrome .config/chromium Library/Keychains
    """.split()  # noqa: SIM905
_WRAPPER_MARK = b"# Hermes profile wrapper"
_MOST_WRAPPERS = 32  # Each costs a mount, so beyond this their whole folder is read-only.


def credentials(account: Account) -> list[str]:
    return [f"{account.home}/{name}" for name in _CREDENTIALS]


def system_secrets() -> list[str]:
    """What root could read in the system folders just by owning it."""
    host_keys = [entry.path for entry in entries("/etc/ssh") if entry.name.endswith("_key")]
    return ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", *host_keys]


def work_devices() -> list[str]:
    return [*TERMINALS, *(entry.path for entry in entries("/dev") if entry.name.startswith(tuple(_WORK_DEVICES)))]


def command_sockets(account: Account) -> Iterator[str]:
    """tmux and systemd run whatever they are told to, outside any confinement."""
    environ, user = account.environ, os.getuid()
    yield from (f"{folder}/tmux-{user}" for folder in ("/tmp", environ.get("TMUX_TMPDIR")) if folder)
    yield environ.get("TMUX", "").partition(",")[0]
    for folder in filter(None, (f"/run/user/{user}", environ.get("XDG_RUNTIME_DIR"))):
        yield from (f"{folder}/systemd", f"{folder}/bus")
    if user == 0:
        yield from ("/run/systemd/private", "/run/dbus/system_bus_socket")


def container_sockets(account: Account) -> list[str]:
    chosen = account.environ.get("DOCKER_HOST", "").removeprefix("unix://")
    return ["/run/docker.sock", "/run/podman", f"{account.home}/.docker/run", f"{account.home}/.docker/desktop", chosen]


def installation() -> Iterator[str]:
    yield os.path.dirname(os.path.dirname(hermes.__file__))
    if sys.prefix != sys.base_prefix:
        yield sys.prefix


def python() -> Iterator[str]:
    """What the keeper needs in order to start."""
    yield from (sys.executable, f"{sys.base_prefix}/lib", os.path.dirname(os.__file__))


def wrappers(account: Account) -> list[str]:
    folder = f"{account.home}/.local/bin"
    found = [entry.path for entry in entries(folder) if entry.name == "hermes" or _is_wrapper(entry)]
    return found if len(found) <= _MOST_WRAPPERS else [folder]


def _is_wrapper(entry: os.DirEntry[str]) -> bool:
    if entry.is_file(follow_symlinks=False):
        with contextlib.suppress(OSError), open(os.open(entry, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as file:
            return (file.read(512) or b"").partition(b"\n")[2].startswith(_WRAPPER_MARK)
    return False

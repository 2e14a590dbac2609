"""Keys that a password manager holds: `secrets.commands` names the command that prints each."""

import subprocess

from hermes.core.errors import HermesError
from hermes.core.profile import Account
from hermes.core.text import one_line

_SECONDS = 120  # Long enough to unlock a vault.


def fetch_key(account: Account, name: str, command: str) -> str:
    """The command's first line: `pass` puts its notes below the password."""
    culprit = f"The command for {name} (secrets.commands.{name})"
    try:
        done = subprocess.run(
            command,
            shell=True,
            cwd=account.home if account.home.is_dir() else "/",
            env={**account.environ, "HOME": str(account.home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise HermesError(
            f"{culprit} gave no answer in {_SECONDS} seconds. Unlock the vault, then try again."
        ) from None
    key = done.stdout.decode(errors="replace").strip().partition("\n")[0].strip()
    if done.returncode or not key:
        outcome = f"failed with exit code {done.returncode}" if done.returncode else "printed nothing"
        complaint = one_line(done.stderr.decode(errors="replace"), 200)
        raise HermesError(f"{culprit} {outcome}{complaint and f' ({complaint})'}. Run it yourself to see why.")
    return key

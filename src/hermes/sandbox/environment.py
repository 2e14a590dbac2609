"""The environment of the agent's processes: an allow-list, so that no key gets there by accident."""

import os
import sys

from hermes.core.profile import DEFAULT, Profile

_ALLOWED = frozenset(
    """
    PATH USER LOGNAME SHELL LANG LANGUAGE TZ TMPDIR DISPLAY WAYLAND_DISPLAY
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR JAVA_HOME GOROOT RUSTUP_HOME SDKROOT DEVELOPER_DIR
    LD_LIBRARY_PATH PKG_CONFIG_PATH
    """.split()  # noqa: SIM905
)
# These lead to the user's own logins and settings, which are `default`'s and no other profile's.
_PERSONAL = ("SSH_AUTH_SOCK", "GNUPGHOME", "GOPATH", "CARGO_HOME", "XDG_")
# Nobody is there to page through output, edit a commit message or type a password.
_UNATTENDED = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0"}


def child_environment(profile: Profile) -> dict[str, str]:
    account = profile.account
    prefixes = ("LC_", *_PERSONAL) if profile.name == DEFAULT else ("LC_",)
    env = {name: value for name, value in account.environ.items() if name in _ALLOWED or name.startswith(prefixes)}
    env = _without_our_installation(env) | _UNATTENDED | {"HOME": str(account.home), "PYTHONUNBUFFERED": "1"}
    if profile.config.timezone:
        env["TZ"] = profile.config.timezone
    for name in profile.config.terminal.env_passthrough:
        if value := profile.secrets.get(name) or account.environ.get(name):
            env[name] = value
    return env | {
        "HERMES_HOME": str(profile.home),
        "HERMES_PROFILE": profile.name,
        "HERMES_REAL_HOME": str(account.home),
    }


def _without_our_installation(env: dict[str, str]) -> dict[str, str]:
    """A project's `pip install` must not land in the environment that Hermes runs from."""
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    if sys.prefix != sys.base_prefix:
        ours = os.path.realpath(sys.prefix)
        folders = [folder for folder in folders if os.path.realpath(folder) != f"{ours}/bin"]
        if os.path.realpath(env.get("VIRTUAL_ENV", "/")) == ours:
            del env["VIRTUAL_ENV"]
    return env | {"PATH": os.pathsep.join(folders) or os.defpath}

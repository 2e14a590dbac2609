"""What some features need besides a plain install. This is asked at every turn, so it imports none of it."""

import functools
import importlib.util
import os
import sys

from hermes.core.profile import Profile

_EXTRAS = {"browser": ("playwright", "playwright>=1.66"), "voice": ("faster_whisper", "faster-whisper>=1.2")}
_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "brave-browser"),
    *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Chromium", "Google Chrome")),
)
# `edge` is what the original writes into every config.yaml: its voice that needs no key.
LOCAL_VOICES = ("piper", "local", "edge", "")


@functools.cache
def why_not_installed(extra: str) -> str | None:
    module, requirement = _EXTRAS[extra]
    if importlib.util.find_spec(module):
        return None
    import shlex

    installer = [sys.executable, "-m", "pip", "install"]
    if not importlib.util.find_spec("pip"):
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return f"This needs the `{extra}` extra. Run `{shlex.join([*installer, requirement])}`, then restart Hermes."


def chosen_browser(profile: Profile) -> str:
    return profile.config.browser.executable_path or profile.setting("AGENT_BROWSER_EXECUTABLE_PATH")


def find_browser(profile: Profile) -> str | None:
    return _find(profile, *([chosen] if (chosen := chosen_browser(profile)) else _BROWSERS))


def find_espeak(profile: Profile) -> str | None:
    return _find(profile, profile.setting("ESPEAK_PATH") or "espeak-ng")


def why_no_browser(profile: Profile) -> str | None:
    if not profile.config.isolation.network:
        return "isolation.network is false."
    if (missing := why_not_installed("browser")) or find_browser(profile):
        return missing
    if chosen := chosen_browser(profile):
        return f"There is no program {chosen}. Correct browser.executable_path."
    return "No Chromium was found. Install it (`apt install chromium`), or set browser.executable_path."


def why_no_speech(profile: Profile) -> str | None:
    provider = profile.config.tts.provider
    if provider.lower() not in LOCAL_VOICES:
        return None if provider.lower() == "openai" else f"tts.provider is '{provider}'. It must be piper or openai."
    if (missing := why_not_installed("voice")) or find_espeak(profile):
        return missing
    return "The local voice needs the program espeak-ng. Install it (`apt install espeak-ng`), or set ESPEAK_PATH."


def _find(profile: Profile, *names: str) -> str | None:
    folders = [each for each in profile.account.environ.get("PATH", os.defpath).split(os.pathsep) if each[:1] == "/"]
    paths = (os.path.join(folder, profile.account.expand(name)) for name in names for folder in folders)
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)

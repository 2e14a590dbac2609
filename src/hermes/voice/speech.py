"""Hearing and speaking, by whatever the profile has chosen. Sound never goes to a provider that it has not named."""

import asyncio
import re
from pathlib import Path

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import well_formed
from hermes.net.http import Http
from hermes.platforms.markup.parse import parse_markdown
from hermes.profiles.extras import LOCAL_VOICES, find_espeak, why_no_speech, why_not_installed
from hermes.voice import local, remote
from hermes.voice.audio import Format

_WITHOUT_OGG = ("bluebubbles", "email", "signal", "sms")
_NOT_FOR_THE_EAR = re.compile(r"(?ms)^(```|~~~).*?(^\1|\Z)|https?://[^\s)>]+")


def format_for(platform: str) -> Format:
    return "mp3" if platform in _WITHOUT_OGG else "ogg"


def check_hearing(profile: Profile) -> str:
    """Returns the provider."""
    stt = profile.config.stt
    provider = stt.provider.lower() or "local"
    if provider not in ("local", *remote.TRANSCRIBERS):
        raise HermesError(f"stt.provider is '{stt.provider}'. It must be local, {', '.join(remote.TRANSCRIBERS)}.")
    if provider != "local":
        remote.endpoint_of(profile, provider, getattr(stt, provider))
    return provider


async def transcribe(http: Http, profile: Profile, path: Path) -> str:
    stt, provider = profile.config.stt, check_hearing(profile)
    if provider == "local" and (missing := why_not_installed("voice")):
        raise HermesError(f"{missing} Or name a provider in stt.provider.")
    language = re.split("[-_]", (getattr(stt, provider).language or stt.language).lower())[0].replace("auto", "")
    try:
        data = await asyncio.to_thread(path.read_bytes)
    except OSError as error:
        raise HermesError(f"{error.strerror}: {path}") from None
    if provider == "local":
        text = await local.transcribe(profile.account.expand(stt.local.model), data, language)
    else:
        text = await remote.transcribe(http, profile, provider, path.name, data, language)
    if not text.strip():
        raise HermesError("No words could be heard in it.")
    return well_formed(text.strip())


async def speak(http: Http, profile: Profile, markdown: str, kind: Format) -> bytes:
    if problem := why_no_speech(profile):
        raise HermesError(problem)
    tts, prose = profile.config.tts, _NOT_FOR_THE_EAR.sub("", well_formed(markdown))
    if len(prose) > limits.SPOKEN_CHARACTERS:
        raise HermesError(f"The text is over the limit of {limits.SPOKEN_CHARACTERS:,} characters.")
    if not re.search(r"\w", text := "".join(span.text for span in parse_markdown(prose)).strip()):
        raise HermesError("There are no words to say. Code and addresses are not read out.")
    if tts.provider.lower() not in LOCAL_VOICES:
        return await remote.speak(http, profile, text, kind)
    return await local.speak(profile.account.expand(tts.piper.voice), find_espeak(profile) or "", text, tts.speed, kind)

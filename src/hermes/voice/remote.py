"""OpenAI's `/audio/transcriptions` and `/audio/speech`, at any provider that has them."""

import asyncio
import os
import re

import msgspec
from msgspec.structs import replace

from hermes.core import limits
from hermes.core.config.models import ModelConfig, ProviderConfig
from hermes.core.config.voice import SpeechService
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import one_line
from hermes.net.http import Http, NetworkError
from hermes.net.proxy import host_of
from hermes.providers.endpoint import Endpoint, locate
from hermes.voice.audio import Format

TRANSCRIBERS = {
    "openai": "gpt-transcribe",
    "groq": "whisper-large-v3-turbo",
    "mistral": "voxtral-mini-transcribe-latest",
}
_NOT_VENDORS = {
    "groq": ProviderConfig(base_url="https://api.groq.com/openai/v1", key_env="GROQ_API_KEY"),
    "mistral": ProviderConfig(base_url="https://api.mistral.ai/v1", key_env="MISTRAL_API_KEY"),
}
_OWN_KEY = "VOICE_TOOLS_OPENAI_KEY"
_SECONDS = 120


class _Transcript(msgspec.Struct):
    text: str


def model_for(provider: str, service: SpeechService) -> str:
    """Servers with OpenAI's interface go by the name of its older model, which it shuts down in February 2027."""
    return service.model or ("whisper-1" if provider == "openai" and service.base_url else TRANSCRIBERS[provider])


async def transcribe(http: Http, profile: Profile, provider: str, name: str, data: bytes, language: str) -> str:
    if len(data) > limits.UPLOADED_SOUND_BYTES:
        raise HermesError(f"It is over the limit of {limits.size_label(limits.UPLOADED_SOUND_BYTES)}.")
    service, boundary = getattr(profile.config.stt, provider), os.urandom(16).hex()
    # Providers go by the ending, and do not know all that Ogg has.
    ending = "ogg" if data.startswith(b"OggS") else re.sub(r"[^a-z0-9]", "", name.lower().rpartition(".")[2])
    model = model_for(provider, service)
    fields = {
        'name="model"': model.encode(),
        'name="languages[]"' if model.startswith("gpt-transcribe") else 'name="language"': language.encode(),
        f'name="file"; filename="voice.{ending}"\r\nContent-Type: application/octet-stream': data,
    }
    parts = (
        f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + value + b"\r\n"
        for head, value in fields.items()
        if value
    )
    body, kind = b"".join((*parts, f"--{boundary}--\r\n".encode())), f"multipart/form-data; boundary={boundary}"
    answer = await _post(http, profile, provider, service, "transcriptions", kind, body)
    try:
        return msgspec.json.decode(answer, type=_Transcript).text
    except (msgspec.DecodeError, UnicodeError):
        raise HermesError(f"The answer is not a transcript. Check stt.{provider}.base_url.") from None


async def speak(http: Http, profile: Profile, text: str, kind: Format) -> bytes:
    service = profile.config.tts.openai
    request = {
        "model": service.model or "gpt-4o-mini-tts",
        "input": text,
        "voice": service.voice,
        "speed": service.speed or profile.config.tts.speed,
        "response_format": "opus" if kind == "ogg" else kind,
    }
    sound = await _post(http, profile, "openai", service, "speech", "application/json", msgspec.json.encode(request))
    if not sound.startswith((b"OggS", b"RIFF", b"ID3", b"\xff")):
        raise HermesError("The answer is not sound. Check tts.openai.base_url.")
    return sound


def endpoint_of(profile: Profile, provider: str, service: SpeechService) -> Endpoint:
    key_env = service.key_env or _OWN_KEY * (provider == "openai" and _OWN_KEY in profile.secrets)
    place = ModelConfig(provider=provider, base_url=service.base_url, api_key=service.api_key, key_env=key_env)
    config = replace(profile.config, providers=_NOT_VENDORS | profile.config.providers)
    return locate(replace(profile, config=config), place)


async def _post(
    http: Http, profile: Profile, provider: str, service: SpeechService, path: str, kind: str, body: bytes
) -> bytes:
    endpoint = endpoint_of(profile, provider, service)
    url, key = endpoint.url(f"audio/{path}"), await asyncio.to_thread(endpoint.keys[0].read, profile)
    headers = {"content-type": kind} | ({"authorization": f"Bearer {key}"} if key else {})

    async def attempt() -> bytes:
        async with http.stream(profile, url, headers, body, _SECONDS) as response:
            answer = await response.read(limits.ATTACHMENT_BYTES + 1)
        if response.status != 200:
            said = one_line(answer[:2000].decode(errors="replace").replace(key or "\0", "[key]"), 300)
            is_passing = response.status == 429 or response.status >= 500
            raise NetworkError(f"{host_of(url)} answered HTTP {response.status}: {said}", passing=is_passing)
        if len(answer) > limits.ATTACHMENT_BYTES:
            raise HermesError(f"The answer is over the limit of {limits.size_label(limits.ATTACHMENT_BYTES)}.")
        return answer

    for pause in (0.5, 2):
        try:
            return await attempt()
        except NetworkError as error:
            if not error.passing:
                raise
        await asyncio.sleep(pause)
    return await attempt()

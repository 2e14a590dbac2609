"""Events by HTTP."""

import base64
import hashlib
from collections.abc import Mapping

from aiohttp import web

from hermes.core import limits
from hermes.platforms.base import Json, Link, PlatformError, Settings, SettingsError
from hermes.platforms.base.callbacks import is_same_secret, path_setting
from hermes.platforms.base.cipher import decrypt_cbc
from hermes.platforms.base.messages import decoded
from hermes.platforms.base.serving import RequestError, read_body


def secrets_of(settings: Settings) -> tuple[str, str]:
    key, token = settings.text("ENCRYPT_KEY"), settings.text("VERIFICATION_TOKEN")
    if not key and not token:
        raise SettingsError(
            "The webhook needs FEISHU_ENCRYPT_KEY or FEISHU_VERIFICATION_TOKEN, or anyone could write in your name. "
            "Both are in the app's Events & Callbacks, under Encryption Strategy."
        )
    return key, token


async def listen(link: Link) -> None:
    key, token = secrets_of(link.settings)

    async def handle(request: web.BaseRequest) -> web.Response:
        try:
            event = _genuine(await read_body(request, limits.WEBHOOK_BODY_BYTES), request.headers, key, token)
        except RequestError as error:
            return web.json_response({"msg": str(error)}, status=error.status)
        if _is_challenge(event):
            return web.json_response({"challenge": event.get("challenge")})
        await link.keep(event)
        return web.json_response({})

    await link.serve_profile(8765, [path_setting(link, "/feishu/webhook")], handle)


def _genuine(body: bytes, headers: Mapping[str, str], key: str, token: str) -> Json:
    """Every refusal is the same, since one that told of bad padding would help to decrypt."""
    refusal = RequestError(401, "This does not match FEISHU_ENCRYPT_KEY or FEISHU_VERIFICATION_TOKEN.")
    try:
        event: Json = decoded(body, dict, "The body")
        if is_encrypted := "encrypt" in event:
            data = base64.b64decode(event["encrypt"])
            event = decoded(decrypt_cbc(hashlib.sha256(key.encode()).digest(), data[:16], data[16:]), dict, "The body")
        given = (event.get("header") or event).get("token", "")
    except (PlatformError, ValueError, TypeError, AttributeError):
        raise refusal from None
    before = headers.get("X-Lark-Request-Timestamp", "") + headers.get("X-Lark-Request-Nonce", "") + key
    signed = before.encode(errors="replace") + body
    is_signed = is_same_secret(headers.get("X-Lark-Signature", ""), hashlib.sha256(signed).hexdigest())
    is_excused = _is_challenge(event) and (is_encrypted or token)  # Feishu does not sign it.
    if (key and not is_signed and not is_excused) or (token and not is_same_secret(str(given), token)):
        raise refusal
    return event


def _is_challenge(event: Json) -> bool:
    return event.get("type") == "url_verification"

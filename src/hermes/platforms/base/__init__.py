"""All that an adapter is written against, a plugin's too."""

from hermes.platforms.base.adapter import Adapter, Link, Manifest
from hermes.platforms.base.errors import ClosedError, MarkupError, PlatformError, SettingsError, TooLargeError
from hermes.platforms.base.messages import Address, Attachment, Button, File, Inbound, Json, Outbound, Reply
from hermes.platforms.base.settings import Settings
from hermes.platforms.base.socket import Socket

__all__ = [
    "Adapter",
    "Address",
    "Attachment",
    "Button",
    "ClosedError",
    "File",
    "Inbound",
    "Json",
    "Link",
    "Manifest",
    "MarkupError",
    "Outbound",
    "PlatformError",
    "Reply",
    "Settings",
    "SettingsError",
    "Socket",
    "TooLargeError",
]

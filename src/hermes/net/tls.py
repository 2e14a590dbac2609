"""Which certificate authorities to trust."""

import os
import ssl

from hermes.core.errors import HermesError
from hermes.core.profile import Profile

_FILE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# A hashed folder is read as needed, where a bundle costs 25 ms up front.
_HASHED_FOLDERS = ("/etc/ssl/certs", "/etc/pki/tls/certs")
_COMMON_ROOT = "4042bcee.0"  # ISRG Root X1: a folder that has it is hashed and filled.


def extra_authorities(profile: Profile) -> tuple[str, str]:
    """The file and the folder that the user adds to the system's authorities."""
    return next(filter(None, map(profile.setting, _FILE_VARIABLES)), ""), profile.setting("SSL_CERT_DIR")


def make_context(file: str, folder: str) -> ssl.SSLContext:
    context = _system_context()
    try:
        if file or folder:
            context.load_verify_locations(file or None, folder or None)
    except OSError as error:
        raise HermesError(
            f"Cannot load the certificates in {file or folder}: {error.strerror}. "
            "Point SSL_CERT_FILE at a PEM file, or unset it."
        ) from error
    return context


def _system_context() -> ssl.SSLContext:
    for folder in _HASHED_FOLDERS:
        if os.path.exists(f"{folder}/{_COMMON_ROOT}"):
            return ssl.create_default_context(capath=folder)
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

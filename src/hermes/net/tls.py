"""Which certificate authorities to trust."""

import os
import ssl

from hermes.core.errors import HermesError
from hermes.core.profile import Profile

_FILE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# A hashed folder is read as needed, where a bundle costs 25 ms up front.
_HASHED_FOLDERS = ("/etc/ssl/certs", "/etc/pki/tls/certs")
_COMMON_ROOT = "4042bcee.0"  # ISRG Root X1: a folder that has it is hashed and filled.
# Debian, Red Hat (two places), SUSE, Alpine and the BSDs.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def extra_authorities(profile: Profile) -> tuple[str, str]:
    """The file and the folder that the user adds to the system's authorities."""
    paths = next(filter(None, map(profile.setting, _FILE_VARIABLES)), ""), profile.setting("SSL_CERT_DIR")
    file, folder = map(profile.account.expand, paths)
    return file, folder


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
    if os.uname().sysname == "Darwin":
        import truststore  # The keychain, where a company installs its authority.

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return ssl.create_default_context(cafile=_find_bundle())


def _find_bundle() -> str | None:
    """The distribution's, else OpenSSL's own, else certifi's: a slim container may have no other."""
    bundles = (*_BUNDLES, ssl.get_default_verify_paths().openssl_cafile)
    if bundle := next((path for path in bundles if os.path.isfile(path) and os.path.getsize(path)), None):
        return bundle
    try:
        import certifi
    except ImportError:
        return None
    return certifi.where()

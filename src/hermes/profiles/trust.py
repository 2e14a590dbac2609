"""Flagged lines that the user has read and accepts. A new flagged line in the same file is flagged anew."""

import os
from pathlib import Path

from hermes.core.injection import Finding, find_injections
from hermes.core.profile import Profile
from hermes.profiles.account import profile_lock
from hermes.storage.files import read_text, replace_file

TRUSTED = "trusted.txt"


def untrusted_lines(profile: Profile, path: Path, text: str) -> list[Finding]:
    """What keeps `text`, the content of `path`, out of the prompt."""
    findings = find_injections(text)
    trusted = read_text(profile.home / TRUSTED).split() if findings else []
    return [each for each in findings if _fingerprint(profile, path, each) not in trusted]


def why_left_out(profile: Profile, path: Path, finding: Finding, what: str = "") -> str:
    shown = profile.account.show(path)
    return (
        f"Left out of the prompt: {what or shown}, as its {finding}\nIf you trust it: {profile.command} trust {shown}"
    )


def trust(profile: Profile, path: Path, findings: list[Finding]) -> None:
    with profile_lock(profile.account, profile.name):
        lines = [*read_text(profile.home / TRUSTED).split(), *(_fingerprint(profile, path, each) for each in findings)]
        replace_file(profile.home / TRUSTED, "".join(f"{line}\n" for line in lines).encode())


def _fingerprint(profile: Profile, path: Path, finding: Finding) -> str:
    import hashlib

    # Relative within the profile, so that it survives a rename.
    place = os.path.realpath(path).removeprefix(os.path.realpath(profile.home) + "/")
    return hashlib.sha256(f"{place}\n{finding.line.strip()}".encode(errors="replace")).hexdigest()[:32]

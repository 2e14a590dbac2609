"""Downloading part of a Hugging Face repository into its client's cache."""

from fnmatch import fnmatchcase
from pathlib import Path


def download_files(repository: str, patterns: list[str], token: str | bool) -> Path:
    """The folder that holds the matching files, all of one commit. A `*` does not reach into subfolders."""
    from huggingface_hub import HfApi, hf_hub_download, snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    nested = any("/" in pattern for pattern in patterns)
    ignored = None if nested else "*/*"
    try:
        return Path(str(snapshot_download(repository, allow_patterns=patterns, ignore_patterns=ignored, token=token)))
    except LocalEntryNotFoundError as error:
        if getattr(getattr(error.__cause__, "response", None), "status_code", None) != 404:
            raise
        # A mirror may name a newer commit than it has a listing of, and still serve the branch.
        listed = HfApi(token=token).list_repo_tree(repository, recursive=nested)
        names = [file.path for file in listed if any(fnmatchcase(file.path, pattern) for pattern in patterns)]
        if not names:
            raise
    folder = Path(hf_hub_download(repository, names[0], token=token)).parents[names[0].count("/")]
    for name in names[1:]:
        hf_hub_download(repository, name, revision=folder.name, token=token)
    return folder

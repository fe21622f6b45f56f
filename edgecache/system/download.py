"""Resumable, validated downloads, and files from the Hugging Face hub."""

import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from edgecache.errors import EdgecacheError, get_first_line
from edgecache.system.locking import lock_directory
from edgecache.system.progress import console, open_progress_bar

_RETRY_DELAYS_SECONDS = (1, 4, 15)  # between consecutive attempts that receive no new bytes
_TIMEOUT_SECONDS = 60
_BLOCK_BYTES = 1 << 16
_MIN_ANNOUNCED_BYTES = 10**7
# Commits of the default backbones, so that an upload to the hub changes no result.
PINNED_REVISIONS = {
    "timm/ViT-B-16-SigLIP2": "eee10eff6dd8cabae2d7f379d4e8cfcd352030aa",
    "timm/convnext_tiny.fb_in22k": "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    "timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
}


def download_file(
    url: str, validator: str | Callable[[Path], bool], name: str, directory: Path | None = None
) -> Path:
    """Download `url` to `directory / name` unless a valid copy is there, and return that path.

    `validator` is the file's SHA-256, or a predicate on the file if no checksum is published.
    `directory` defaults to the user's cache directory.
    """
    import pooch  # slow to import, and seldom needed

    def is_valid(file: Path) -> bool:
        if not file.exists():
            return False
        if isinstance(validator, str):
            return pooch.file_hash(str(file)) == validator
        return validator(file)

    file = Path(directory or pooch.os_cache("edgecache"), name)
    partial_file = file.with_name(f".{name}.download")
    if is_valid(file):
        return file
    with lock_directory(file.parent, lock_index=1, wait=True):  # the caller may hold lock 0
        if not is_valid(file):
            _fetch_with_retries(url, partial_file)
            if not is_valid(partial_file):
                partial_file.unlink()
                raise EdgecacheError(f"{url} sent something other than {name}; it was not kept.")
            partial_file.replace(file)
    return file


def download_hub_file(repository: str, name: str, revision: str | None = None) -> Path:
    """Return the local path of a Hugging Face hub file. A cached file needs no network request."""
    from huggingface_hub import hf_hub_download

    revision = revision or PINNED_REVISIONS.get(repository)
    try:
        if cached_file := find_cached_hub_file(repository, name, revision):
            return cached_file
        announce_download(repository, name, revision)
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the hub client's exceptions have no common base class
        raise EdgecacheError(
            f"cannot get {name} of {repository} ({get_first_line(error)})"
        ) from error


def find_cached_hub_file(repository: str, name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, name, revision=revision)
    return Path(path) if isinstance(path, str) else None


def announce_download(repository: str, name: str, revision: str | None) -> None:
    """Print the size of a hub file, if it has at least `_MIN_ANNOUNCED_BYTES`."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    with suppress(Exception):  # the download itself reports the error
        size = get_hf_file_metadata(hf_hub_url(repository, name, revision=revision)).size or 0
        if size >= _MIN_ANNOUNCED_BYTES:
            console.print(f"Downloading {repository}: {size / 1e6:,.0f} MB, once.")


def _fetch_with_retries(url: str, partial_file: Path) -> None:
    """Complete `partial_file`. An attempt that receives new bytes resets the retry delays."""
    import requests

    partial_file.touch()
    delays, received_bytes = iter(_RETRY_DELAYS_SECONDS), partial_file.stat().st_size
    while True:
        try:
            return _fetch_remaining_bytes(url, partial_file)
        except requests.RequestException as error:
            status = None if error.response is None else error.response.status_code
            if (size := partial_file.stat().st_size) > received_bytes:
                delays, received_bytes = iter((0, *_RETRY_DELAYS_SECONDS)), size
            is_permanent = (
                status
                and status < HTTPStatus.INTERNAL_SERVER_ERROR
                and status != HTTPStatus.TOO_MANY_REQUESTS
            )
            if is_permanent or (delay := next(delays, None)) is None:
                reason = f"HTTP {status}" if status else type(error).__name__
                hint = " The same command resumes the download." if received_bytes else ""
                raise EdgecacheError(f"could not download {url} ({reason}).{hint}") from None
            time.sleep(delay)


def _fetch_remaining_bytes(url: str, partial_file: Path) -> None:
    """Append to `partial_file`, or rewrite it if the server does not support range requests."""
    import requests

    headers = {"Range": f"bytes={partial_file.stat().st_size}-", "Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # already complete
            return
        response.raise_for_status()
        mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        title = f"Downloading {url.rpartition('/')[2]}"
        kibibytes = int(response.headers.get("Content-Length", 0)) // 1024
        with partial_file.open(mode) as file, open_progress_bar(title, kibibytes, "KiB") as advance:
            for block in response.iter_content(_BLOCK_BYTES):
                advance(file.write(block) // 1024)

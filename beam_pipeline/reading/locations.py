"""The file system behind a path or a URL."""

from typing import Any

from fsspec.core import split_protocol, url_to_fs

from khgcn_models.errors import AspectmillError, describe

_PACKAGES = {"s3": "s3fs", "gs": "gcsfs"}


def locate(url: str) -> tuple[Any, str]:
    """The file system, and the path within it."""
    try:
        # Other processes write to the same bucket, so a remembered listing would mislead.
        fs, path = url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        package = _PACKAGES.get(split_protocol(url)[0])
        remedy = f"Run: pip install {package}" if package else "Give a path, s3:// or gs://."
        raise AspectmillError(f"{url} cannot be reached: {describe(error)}. {remedy}") from None
    return fs, path

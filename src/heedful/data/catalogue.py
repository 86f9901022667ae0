"""Finds a public data set's files: in HEEDFUL_DATA, in the cache, or at their pinned address."""

import hashlib
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from heedful.errors import HeedfulError, listing, needs_extra


@dataclass(frozen=True)
class PublishedFile:
    path: str
    address: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class DataSet:
    name: str
    about: str
    terms: str
    credit: str
    files: tuple[PublishedFile, ...]


@cache
def catalogue() -> dict[str, DataSet]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        name: DataSet(
            name, **{**entry, "files": tuple(PublishedFile(**file) for file in entry["files"])}
        )
        for name, entry in listed.items()
    }


def data_set(name: str) -> DataSet:
    if name not in catalogue():
        raise HeedfulError(
            f"There is no data set {name!r}. Choose from {listing(catalogue(), 30)}."
        )
    return catalogue()[name]


def fetch(entry: DataSet) -> list[Path]:
    return [_local_copy(file) or _download(entry, file) for file in entry.files]


def _local_copy(file: PublishedFile) -> Path | None:
    if (
        not (folder := os.environ.get("HEEDFUL_DATA"))
        or not (path := Path(folder, file.path)).is_file()
    ):
        return None
    if file.sha256 and hashlib.sha256(path.read_bytes()).hexdigest() != file.sha256:
        raise HeedfulError(
            f"{path} is not the published file: its checksum differs. Copy it again."
        )
    return path


def _download(entry: DataSet, file: PublishedFile) -> Path:
    offline = f"put it at {file.path} in a folder, and name that folder in HEEDFUL_DATA"
    if file.address is None:
        raise HeedfulError(f"{entry.name} has no single address. {entry.terms}; {offline}.")
    with needs_extra("experiments", "Downloading data"):
        import pooch
    pooch.get_logger().setLevel("ERROR")
    path = Path(os.environ.get("HEEDFUL_CACHE") or pooch.os_cache("heedful"), file.path)
    try:
        return Path(pooch.retrieve(file.address, f"sha256:{file.sha256}", path.name, path.parent))
    except OSError as error:
        raise HeedfulError(
            f"Cannot download {file.address} ({type(error).__name__}). Without a network, "
            f"{offline}."
        ) from error
    except ValueError as error:
        raise HeedfulError(
            f"{file.address} is not the published file: its checksum differs."
        ) from error

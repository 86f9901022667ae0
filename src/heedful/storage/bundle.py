"""The model folder: plain data files under a manifest of their hashes, written all or nothing."""

import errno
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from heedful.errors import HeedfulError, listing

# A model is saved in the earliest format that can hold it, and then keeps that format.
PLAIN_FORMAT = 1
EXTENDED_FORMAT = 2  # also cascades, heads that imply others, and heads added to an encoder
GUIDED_FORMAT = 3  # also a direct path from the user's knowledge to the output
SWEPT_FORMAT = 4  # also the layers of `fast` that sweep a text from both ends
FORMAT = SWEPT_FORMAT  # the latest
MANIFEST = "manifest.json"
CARD = "README.md"  # for people, who may edit it, so it has no hash
ASSETS = Path(__file__).parents[1] / "assets"
BUILTIN = ASSETS / "builtin"
_LENDERS = (ASSETS, BUILTIN / "toxicity")  # other built-in models use their files, by hash
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FILE_NAME = re.compile(r"\w[\w.-]*")


class Bundle:
    """A model's files in memory. `manifest` holds what describes the model as a whole."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self.files = dict(files or {})
        self.manifest: dict[str, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.files

    @property
    def identity(self) -> str:
        """The same for two bundles only if they give the same scores."""
        return _checksum(self._described())

    def _described(self) -> dict[str, Any]:
        names = sorted(self.files.keys() - {CARD})
        hashes = {name: hashlib.sha256(self.files[name]).hexdigest() for name in names}
        return {"format": PLAIN_FORMAT, **self.manifest, "files": hashes}

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self.files[name])

    def json(self, name: str) -> Any:
        return json.loads(self.files[name])

    def add_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        contiguous = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        self.files[name] = safetensors.numpy.save(contiguous)

    def add_json(self, name: str, value: Any) -> None:
        self.files[name] = json.dumps(value, separators=(",", ":")).encode()

    def copy_from(self, other: "Bundle", *names: str) -> None:
        self.files.update({name: other.files[name] for name in names})

    @classmethod
    def read(cls, folder: Path, shared: Sequence[Path] = ()) -> "Bundle":
        """Files that the folder lacks may be in the `shared` folders."""
        if not folder.exists() and _aside(folder).is_dir():  # a save was killed halfway
            folder = _aside(folder)
        if not (folder / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
            raise HeedfulError(
                f"{folder} is not a model folder: {cause}. Give the folder that `heedful train` "
                "wrote."
            )
        manifest = _read_manifest(folder)
        if manifest is None:
            raise _damaged(folder, f"{MANIFEST} cannot be read")
        if manifest["format"] > FORMAT:
            raise HeedfulError(
                f"{folder} is in model format {manifest['format']}, and this heedful reads up to "
                f"{FORMAT}. Upgrade heedful."
            )
        if manifest.pop("checksum", None) != _checksum(manifest):
            raise _damaged(folder, f"{MANIFEST} was altered")
        bundle = cls()
        for name, expected in manifest.pop("files").items():
            if _FILE_NAME.fullmatch(name) and (folder / name).is_file():
                bundle.files[name] = (folder / name).read_bytes()
                if hashlib.sha256(bundle.files[name]).hexdigest() != expected:
                    raise _damaged(folder, f"{name} was cut short or altered")
            elif (borrowed := _borrowed(name, expected, shared)) is not None:
                bundle.files[name] = borrowed
            else:
                raise _damaged(folder, f"{name} is missing")
        if (folder / CARD).is_file():
            bundle.files[CARD] = (folder / CARD).read_bytes()
        bundle.manifest = manifest
        return bundle

    def write(self, folder: Path) -> None:
        check_destination(folder)
        folder = folder.resolve()
        manifest = self._described()
        manifest["checksum"] = _checksum(manifest)
        files = {**self.files, MANIFEST: (json.dumps(manifest, indent=2) + "\n").encode()}
        try:
            _replace(folder, files)
        except OSError as error:  # its own file name is that of a staging folder, or there is none
            outcome = "The model was not saved, and any earlier one is intact"
            remedy = "Make room" if error.errno in _NO_ROOM else "Mend that"
            message = f"{error.strerror}. {outcome}. {remedy}, or choose another folder"
            raise OSError(error.errno, message, str(folder)) from error


def _replace(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=f".{folder.name}.", dir=folder.parent))
    fresh, earlier = staging / "new", _aside(folder)
    try:
        fresh.mkdir()
        for name, data in files.items():
            with (fresh / name).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        if folder.exists():
            shutil.rmtree(earlier, ignore_errors=True)
            folder.rename(earlier)
        fresh.rename(folder)
        if earlier.exists():
            earlier.rename(staging / "earlier")
    finally:
        if earlier.exists() and not folder.exists():
            earlier.rename(folder)
        shutil.rmtree(staging)


def open_model(name: str | os.PathLike[str]) -> Bundle:
    """A folder, or builtin:NAME for a model inside the package."""
    if not os.fspath(name).startswith("builtin:"):
        return Bundle.read(Path(name))
    offered = {f"builtin:{folder.name}": folder for folder in BUILTIN.iterdir()}
    if os.fspath(name) not in offered:
        raise HeedfulError(f"There is no model {name}. The package has {listing(offered)}.")
    return Bundle.read(offered[os.fspath(name)], shared=_LENDERS)


def write_builtin(bundle: Bundle, folder: Path) -> None:
    """Saves a model for the package, without the files that the package holds already.

    A model that borrows the files of builtin:toxicity must be written again whenever that is.
    """
    bundle.write(folder)
    lenders = [own for own in _LENDERS if own.resolve() != folder.resolve()]
    for name, expected in bundle._described()["files"].items():
        if _borrowed(name, expected, lenders) is not None:
            (folder / name).unlink()


def _borrowed(name: str, expected: str, folders: Sequence[Path]) -> bytes | None:
    """A file with this hash. In a cascade, its name is led by that of its stage."""
    for path in (path for folder in folders for path in folder.glob("*.*")):
        if f".{name}".endswith(f".{path.name}") and path.is_file():
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() == expected:
                return content
    return None


def shipped(*names: str) -> Bundle:
    """Files that come inside the package."""
    return Bundle({name: (ASSETS / name).read_bytes() for name in names})


def check_destination(folder: Path) -> None:
    """Refuses a place where saving a model would destroy anything but an earlier model."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise HeedfulError(f"{folder} is a file, and a model is a folder. Choose another name.")
    if folder.resolve() == Path.cwd():
        raise HeedfulError("A model cannot replace the current folder. Name a new one.")
    manifest = _read_manifest(folder)
    own = {MANIFEST, CARD, *manifest["files"], ".DS_Store", "Thumbs.db"} if manifest else set()
    others = sorted(path.name for path in folder.iterdir() if path.name not in own)
    if others:
        raise HeedfulError(
            f"{folder} holds files that are not a model's ({listing(others, 3)}), and saving would "
            "delete them. Choose a new or empty folder."
        )


def _aside(folder: Path) -> Path:
    """Where a model waits while another takes its place."""
    return folder.resolve().parent / f".{folder.resolve().name}.earlier"


def _read_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        return None
    readable = isinstance(manifest.get("files"), dict)
    return manifest if readable else {**manifest, "files": {}}


def _checksum(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _damaged(folder: Path, cause: str) -> HeedfulError:
    return HeedfulError(f"The model in {folder} is damaged: {cause}. Copy it again, or retrain it.")

"""Model folders: JSON for the structure and safetensors for the arrays, so that loading runs no code."""

import hashlib
import re
from os import PathLike
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from bidwright.errors import InputError
from bidwright.formats import Header, is_readable
from bidwright.output import replacing
from bidwright.stores import Location, locate

FORMAT = "bidwright-models"
VERSION = 1
MANIFEST = "model.json"
_WEIGHTS = re.compile(r"bidwright-[0-9a-f]{16}\.safetensors")

type Folder = str | PathLike[str] | Location


class _Manifest(Header):
    checksum: str
    contents: msgspec.Raw


def check_destination(folder: Folder) -> None:
    """Refuse a place where saving would overwrite something other than a model."""
    path = locate(folder)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and a model is a folder. Choose another path.")
    if (path / MANIFEST).exists() and FORMAT.encode() not in _read(path / MANIFEST):
        raise InputError(
            f"{path / MANIFEST} is not a Bidwright model and would be lost. Choose another folder."
        )


def save(contents: object, folder: Folder) -> None:
    """Save anything that msgspec can encode, with NumPy arrays anywhere inside it.

    The weights' file is named by its checksum and the manifest is replaced last, so the folder holds a
    whole model at every moment. Files that are no part of a model are left alone.
    """
    check_destination(folder)
    structure, weights = _encoded(contents)
    manifest = _Manifest(FORMAT, VERSION, _checksum(structure, weights), msgspec.Raw(structure))
    current = _weights_path(folder, manifest.checksum)
    with replacing(current) as draft:
        draft.write_bytes(weights)
    with replacing(locate(folder) / MANIFEST) as draft:
        draft.write_bytes(msgspec.json.encode(manifest))
    for file in locate(folder).iterdir():
        if _WEIGHTS.fullmatch(file.name) and file != current:
            file.unlink()


def checksum(contents: object) -> str:
    """Of anything that `save` can save."""
    return _checksum(*_encoded(contents))


def load[T](kind: type[T], folder: Folder) -> T:
    path = locate(folder) / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} holds no model: it has no {MANIFEST}. `bidwright train` makes one.")
    text = _read(path)
    try:
        if not is_readable(text, Header(FORMAT, VERSION), folder):
            raise _damaged(folder, f"{MANIFEST} is another program's")
        manifest = msgspec.json.decode(text, type=_Manifest)
        weights_path = _weights_path(folder, manifest.checksum)
        if not weights_path.is_file():
            raise _damaged(folder, f"{weights_path.name} is missing")
        weights = _read(weights_path)
        if _checksum(bytes(manifest.contents), weights) != manifest.checksum:
            raise _damaged(folder, "its files have changed since they were saved")
        arrays = safetensors.numpy.load(weights)
        return msgspec.json.decode(manifest.contents, type=kind, dec_hook=lambda _, name: arrays[name])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _damaged(folder, f"{MANIFEST} cannot be read ({error})") from error


def _encoded(contents: object) -> tuple[bytes, bytes]:
    """The structure, and the arrays that it names."""
    arrays: dict[str, NDArray[Any]] = {}

    def set_aside(array: NDArray[Any]) -> str:
        name = str(len(arrays))
        arrays[name] = np.asarray(array, order="C")
        return name

    structure = msgspec.json.encode(contents, enc_hook=set_aside)
    return structure, safetensors.numpy.save(arrays)


def _read(path: Location) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _checksum(structure: bytes, weights: bytes) -> str:
    return hashlib.sha256(structure + weights).hexdigest()


def _weights_path(folder: Folder, checksum: str) -> Location:
    return locate(folder) / f"bidwright-{checksum[:16]}.safetensors"


def _damaged(folder: Folder, reason: str) -> InputError:
    return InputError(f"The model in {folder} is damaged: {reason}. Restore it from a copy, or train again.")

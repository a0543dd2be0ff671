"""Files in object stores, reached through Arrow. Credentials come from each provider's usual settings."""

import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from bidwright.errors import InputError

SCHEMES = ("s3", "gs", "abfs", "abfss")

_URL = re.compile(r"(?P<scheme>\w{2,})://(?P<bucket>[^/]*)(?P<key>.*)", re.DOTALL)
_REQUEST_BYTES = 4 << 20


@dataclass(frozen=True)
class Url:
    """An object, or a folder of them, with as much of `Path`'s interface as files here need."""

    bucket: str
    """With its scheme, as in s3://logs."""
    key: PurePosixPath

    def __str__(self) -> str:
        return f"{self.bucket}{self.key}"

    def __truediv__(self, name: str) -> Self:
        return replace(self, key=self.key / name)

    @property
    def parent(self) -> Self:
        return replace(self, key=self.key.parent)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def stem(self) -> str:
        return self.key.stem

    @property
    def suffix(self) -> str:
        return self.key.suffix

    def resolve(self) -> Self:
        return self

    def exists(self) -> bool:
        return self._info().type.name != "NotFound"  # type: ignore[no-any-return]

    def is_file(self) -> bool:
        return bool(self._info().is_file)

    def is_dir(self) -> bool:
        return self._info().type.name == "Directory"  # type: ignore[no-any-return]

    def size_bytes(self) -> int:
        return int(self._info().size)

    def modified_ns(self) -> int:
        return int(self._info().mtime_ns)

    def iterdir(self) -> list[Self]:
        """The objects in this folder, but not its folders."""
        return self.files(recursive=False)

    def files(self, *, recursive: bool = True) -> list[Self]:
        from pyarrow.fs import FileSelector

        with self._store() as (store, path):
            found = store.get_file_info(FileSelector(path, allow_not_found=True, recursive=recursive))
        return [self / info.path[len(path) :].lstrip("/") for info in found if info.is_file]

    def open(self) -> IO[bytes]:
        with self._store() as (store, path):
            return io.BufferedReader(store.open_input_file(path), _REQUEST_BYTES)

    def read_bytes(self) -> bytes:
        with self._store() as (store, path), store.open_input_file(path) as file:
            return bytes(file.read())

    def upload(self, file: Path) -> None:
        """The object appears when the upload is complete, and not before."""
        with self._store() as (store, path), file.open("rb") as source:
            target = store.open_output_stream(path, compression=None)
            shutil.copyfileobj(source, target, _REQUEST_BYTES)
            target.close()

    def unlink(self) -> None:
        with self._store() as (store, path):
            store.delete_file(path)

    def _info(self) -> Any:
        with self._store() as (store, path):
            return store.get_file_info(path)

    @contextmanager
    def _store(self) -> Iterator[tuple[Any, str]]:
        try:
            store, root = _connect(self.bucket, os.environ.get("AWS_ENDPOINT_URL"))
            yield store, f"{root}{self.key}".rstrip("/")
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach {self} ({error}). Check the URL and your credentials.") from error


type Location = Path | Url


def locate(place: str | PathLike[str] | Url) -> Location:
    """A URL must be given as text, since `Path` drops one of its slashes."""
    if isinstance(place, Url):
        return place
    if not (isinstance(place, str) and (url := _URL.fullmatch(place))):
        return Path(place)
    if url["scheme"] not in SCHEMES:
        raise InputError(
            f"{url['scheme']}:// is no object store. Download the file, or use a URL that starts with "
            f"{', '.join(f'{scheme}://' for scheme in SCHEMES)}."
        )
    if ":" in url["bucket"] or not url["bucket"]:
        raise InputError(
            f"Write a URL as {url['scheme']}://BUCKET/KEY, with credentials and endpoints in the environment."
        )
    return Url(f"{url['scheme']}://{url['bucket']}", PurePosixPath(url["key"] or "/"))


def size_bytes(file: Location) -> int:
    return file.size_bytes() if isinstance(file, Url) else file.stat().st_size


def modified_ns(file: Location) -> int:
    return file.modified_ns() if isinstance(file, Url) else file.stat().st_mtime_ns


@lru_cache
def _connect(bucket: str, s3_endpoint: str | None) -> tuple[Any, str]:
    """The store, and the bucket's path in it."""
    from pyarrow import fs

    if bucket.startswith("s3://") and s3_endpoint:
        # Given only a URL, Arrow could ask Amazon for the bucket's region.
        region = os.environ.get("AWS_REGION", "us-east-1")
        return fs.S3FileSystem(endpoint_override=s3_endpoint, region=region), bucket.removeprefix("s3://")
    store, root = fs.FileSystem.from_uri(bucket)
    return store, root.rstrip("/")

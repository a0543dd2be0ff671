"""Writing files whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from bidwright.errors import InputError
from bidwright.scratch import full_disk_explained, scratch_folder
from bidwright.stores import Url, locate


@contextmanager
def replacing(path: str | PathLike[str] | Url) -> Iterator[Path]:
    """Yield a draft path, which takes the place of `path` only if the block ends without an error."""
    target = locate(path)
    if isinstance(target, Url):
        with scratch_folder() as scratch, full_disk_explained():
            yield scratch / target.name
            target.upload(scratch / target.name)
        return
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, because a rename is atomic only within one file system.
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
            draft = Path(folder) / target.name
            yield draft
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}. Choose another path.") from error

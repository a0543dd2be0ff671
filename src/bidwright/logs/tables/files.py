"""Paths, folders and globs to a list of files."""

import glob
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from bidwright.errors import InputError

_NOT_DATA = re.compile(
    r"^(readme|licen[cs]e|md5sums?|sha\d+sums?)\b|^_(success|started|committed|(common_)?metadata)|^~\$"
    r"|\.(md|rst|html|pdf|png|toml|md5|sha\d+|crc)$",
    re.IGNORECASE,
)


def find_files(patterns: Iterable[str | PathLike[str]]) -> list[Path]:
    """The files that the patterns name, each once, in the order given and then by name.

    A folder or glob passes over hidden files, documents and checksums. All else counts as data, so that an
    unreadable file is an error and never a silent gap.
    """
    files: dict[Path, Path] = {}
    for pattern in patterns:
        for file in _expand(Path(pattern).expanduser()):
            files.setdefault(file.resolve(), file)
    if not files:
        raise InputError("No file was given. Name a file, a folder or a glob.")
    return list(files.values())


def _expand(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        pattern = Path(glob.escape(str(path))) / "**"
    elif path.exists():
        raise InputError(f"{path} is a pipe or a device. Save its contents to a file first.")
    elif glob.has_magic(str(path)):
        pattern = path
    else:
        raise InputError(f"{path} does not exist. Check the path.")

    # Unlike Path.glob, this takes absolute patterns and passes over hidden files and folders.
    matches = [Path(match) for match in glob.glob(str(pattern), recursive=True)]  # noqa: PTH207
    if not str(pattern).endswith("**"):
        matches += [file for folder in matches if folder.is_dir() for file in _expand(folder)]
    files = [match for match in matches if not match.is_dir() and not _NOT_DATA.search(match.name)]
    if not files:
        raise InputError(f"No data files were found at {path}. Check the path.")
    return sorted(files, key=_natural_order)


def _natural_order(path: Path) -> str:
    # File order can be time order, so part-2 must come before part-10.
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))

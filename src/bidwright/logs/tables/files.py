"""Paths, URLs, folders and globs to a list of files."""

import glob
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

from bidwright.errors import InputError
from bidwright.stores import Location, Url, locate

_NOT_DATA = re.compile(
    r"^(readme|licen[cs]e|md5sums?|sha\d+sums?)\b|^_(success|started|committed|(common_)?metadata)|^~\$"
    r"|\.(md|rst|html|pdf|png|toml|md5|sha\d+|crc)$",
    re.IGNORECASE,
)


def find_files(patterns: Iterable[str | PathLike[str] | Url]) -> list[Location]:
    """The files that the patterns name, each once, in the order given and then by name.

    A folder or glob passes over hidden files, documents and checksums. All else counts as data, so that an
    unreadable file is an error and never a silent gap.
    """
    files: dict[Location, Location] = {}
    for pattern in map(locate, patterns):
        for file in _expand_url(pattern) if isinstance(pattern, Url) else _expand(pattern.expanduser()):
            files.setdefault(file.resolve(), file)
    if not files:
        raise InputError("No file was given. Name a file, a folder or a glob.")
    return list(files.values())


def files_of(source: object) -> list[Location]:
    """The files that a table or a log is read from; none if it is a frame."""
    patterns: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    return find_files(patterns) if all(isinstance(each, str | PathLike | Url) for each in patterns) else []


def _expand(path: Path) -> Sequence[Path]:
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
    return _data_files([match for match in matches if not match.is_dir()], path)


def _expand_url(url: Url) -> Sequence[Url]:
    fixed = tuple(takewhile(lambda part: not glob.has_magic(part), url.key.parts))
    folder, pattern = replace(url, key=PurePosixPath(*fixed)), url.key.parts[len(fixed) :]
    if not pattern and url.is_file():
        return [url]
    found = ((file, file.key.parts[len(fixed) :]) for file in folder.files())
    visible = ((file, parts) for file, parts in found if not any(part.startswith(".") for part in parts))
    return _data_files([file for file, parts in visible if _is_under(parts, pattern)], url)


def _is_under(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a glob names this file, or a folder above it."""
    if not (pattern and parts):
        return not pattern
    if pattern[0] == "**":
        return _is_under(parts, pattern[1:]) or _is_under(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _is_under(parts[1:], pattern[1:])


def _data_files[Place: (Path, Url)](files: Iterable[Place], pattern: Place) -> list[Place]:
    if not (data := [file for file in files if not _NOT_DATA.search(file.name)]):
        raise InputError(f"No data files were found at {pattern}. Check the path.")
    return sorted(data, key=_natural_order)


def _natural_order(path: Location) -> str:
    # File order can be time order, so part-2 must come before part-10.
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))

"""Lists of messages, as the library reads and writes them, and its folders of keys."""

from __future__ import annotations

import pathlib
from collections.abc import Iterable

from ._engine import Path


def lines_of(items: Iterable[bytes]) -> bytes:
    if isinstance(items, (str, bytes, bytearray, memoryview)):
        raise TypeError("this takes a list of bytes objects; put a lone message in a list")
    # A blank line would be skipped.
    return "".join((memoryview(item).hex() or '""') + "\n" for item in items).encode()


def items_in(lines: bytes) -> list[bytes]:
    return [bytes.fromhex(line.strip('"')) for line in lines.decode().splitlines()]


def key_files(folder: Path, count: int) -> list[pathlib.Path]:
    return [pathlib.Path(folder, f"key-{number:06}.pem") for number in range(1, count + 1)]

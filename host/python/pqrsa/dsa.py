"""DSA in bulk. A key is PEM or DER in bytes, or the name of a file. Signatures are in DER."""

from __future__ import annotations

import pathlib
from collections.abc import Iterable

from ._engine import Path, Running, Source, path_of, protection, source_of, whole
from ._lists import items_in, key_files, lines_of

__all__ = ["generate_keys", "sign", "verify"]


def generate_keys(
    folder: Path,
    count: int = 1,
    *,
    bits: int = 2048,
    seed: bytes | None = None,
    passphrase: str | None = None,
) -> list[pathlib.Path]:
    """Writes private keys, each with its own parameters, and returns their files. Each has a .pub beside it."""
    with Running(resume=True) as run:
        run.dsa_keys(
            path_of(folder), whole(bits, "bits"), whole(count, "count"), seed, protection(passphrase)
        )
    return key_files(folder, count)


def sign(
    key: Source, messages: Iterable[bytes], *, hash: str = "sha256", passphrase: str | None = None
) -> list[bytes]:
    """A signature for each message."""
    with Running(passphrase=passphrase) as run:
        return items_in(run.dsa_sign(source_of(key), lines_of(messages), hash))


def verify(
    key: Source, messages: Iterable[bytes], signatures: Iterable[bytes], *, hash: str = "sha256"
) -> None:
    """Raises Rejected, and names them from line 1 on, if any signatures are not valid."""
    with Running() as run:
        run.dsa_verify(source_of(key), lines_of(messages), lines_of(signatures), hash)

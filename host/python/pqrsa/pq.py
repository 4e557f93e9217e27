"""Post-quantum RSA. An input is bytes, or the name of a file, which may be larger than memory.

With `output`, a result goes to that file, and otherwise it is returned. With `resume`, a call from files to a
file keeps a work directory, and the same call or the same command takes it up after Ctrl-C or a kill. `resume` is
True for a directory beside the output, or else names one.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from ._engine import (
    Path,
    Progress,
    Running,
    Source,
    optional_path,
    path_of,
    protection,
    size_of,
    source_of,
    whole,
)

__all__ = [
    "check_key",
    "decapsulate",
    "decrypt",
    "encapsulate",
    "encrypt",
    "generate_key",
    "inspect",
    "sign",
    "verify",
]


def generate_key(
    name: Path,
    size: int | str | None = None,
    *,
    prime_bits: int = 4096,
    params: str | None = None,
    seed: bytes | None = None,
    passphrase: str | None = None,
    resume: bool | Path = True,
    progress: Callable[[Progress], object] | None = None,
) -> None:
    """Writes NAME.key and NAME.pub, with a modulus of `size` bytes, such as "1MiB", or of a set such as "pqrsa20".

    Only a key of 1 TiB carries the paper's preliminary estimate of its security.
    """
    if (size is None) == (params is None):
        raise TypeError("give either size or params")
    with Running(resume=resume, progress=progress) as run:
        run.generate_key(
            path_of(name),
            params or size_of(size or 0),
            whole(prime_bits, "prime_bits"),
            seed,
            protection(passphrase),
        )


def inspect(file: Source) -> dict[str, Any]:
    """What any file of pqrsa's says of itself, as `pqrsa key inspect --json` gives it."""
    with Running() as run:
        return dict(json.loads(run.inspect(source_of(file))))


def check_key(key: Source, *, passphrase: str | None = None) -> None:
    """Raises Rejected unless the key is sound."""
    with Running(passphrase=passphrase) as run:
        run.check_key(source_of(key))


def encrypt(
    public_key: Source,
    message: Source,
    output: Path | None = None,
    *,
    replace: bool = False,
    resume: bool | Path = False,
    progress: Callable[[Progress], object] | None = None,
) -> bytes:
    """Returns the ciphertext, or no bytes if it goes to `output`."""
    with Running(replace=replace, resume=resume, progress=progress) as run:
        return run.apply_key("encrypt", source_of(public_key), source_of(message), optional_path(output))


def decrypt(
    private_key: Source,
    ciphertext: Source,
    output: Path | None = None,
    *,
    passphrase: str | None = None,
    replace: bool = False,
    resume: bool | Path = False,
    progress: Callable[[Progress], object] | None = None,
) -> bytes:
    """Returns the message, or no bytes if it goes to `output`. Raises Rejected for a damaged ciphertext."""
    with Running(passphrase=passphrase, replace=replace, resume=resume, progress=progress) as run:
        return run.apply_key("decrypt", source_of(private_key), source_of(ciphertext), optional_path(output))


def sign(
    private_key: Source,
    message: Source,
    output: Path | None = None,
    *,
    passphrase: str | None = None,
    replace: bool = False,
    resume: bool | Path = False,
    progress: Callable[[Progress], object] | None = None,
) -> bytes:
    """Returns a detached signature, or no bytes if it goes to `output`."""
    with Running(passphrase=passphrase, replace=replace, resume=resume, progress=progress) as run:
        return run.apply_key("sign", source_of(private_key), source_of(message), optional_path(output))


def verify(public_key: Source, message: Source, signature: Source) -> None:
    """Raises Rejected unless the signature is valid."""
    with Running() as run:
        run.verify(source_of(public_key), source_of(message), source_of(signature))


def encapsulate(public_key: Source) -> tuple[bytes, bytes]:
    """The KEM of the NIST submission. Returns a ciphertext and a secret of 32 bytes."""
    with Running() as run:
        return run.encapsulate(source_of(public_key))


def decapsulate(private_key: Source, ciphertext: Source, *, passphrase: str | None = None) -> bytes:
    """Returns the secret. An altered ciphertext gives another secret, and usually no error."""
    with Running(passphrase=passphrase) as run:
        return run.apply_key("decapsulate", source_of(private_key), source_of(ciphertext), None)

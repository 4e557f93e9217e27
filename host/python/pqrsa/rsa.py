"""Ordinary RSA in bulk, and the audit of keys for shared primes.

A key is PEM or DER in bytes, or the name of a file. The paddings and hashes are those of `pqrsa rsa`.
"""

from __future__ import annotations

import json
import pathlib
from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex

from ._engine import Path, Progress, Running, Source, optional_path, path_of, protection, source_of, whole
from ._lists import items_in, key_files, lines_of
from ._numbers import integers, require_at_least

__all__ = ["audit", "decrypt", "encrypt", "generate_keys", "public_key", "shared_factors", "sign", "verify"]


def generate_keys(
    folder: Path,
    count: int = 1,
    *,
    bits: int = 2048,
    primes: int | None = None,
    exponent: int | None = None,
    seed: bytes | None = None,
    passphrase: str | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> list[pathlib.Path]:
    """Writes private keys in PKCS #8, and returns their files. By default they have two primes and e = 65537."""
    with Running(resume=True, progress=progress) as run:
        run.rsa_keys(
            path_of(folder),
            whole(bits, "bits"),
            whole(count, "count"),
            primes,
            exponent,
            seed,
            protection(passphrase),
        )
    return key_files(folder, count)


def public_key(key: Source, *, passphrase: str | None = None) -> bytes:
    """The public half of a key, in PEM."""
    with Running(passphrase=passphrase) as run:
        return run.rsa_public(source_of(key))


def encrypt(
    key: Source, messages: Iterable[bytes], *, padding: str = "oaep", hash: str | None = None
) -> list[bytes]:
    """A ciphertext for each message. The hash is by default SHA-256."""
    with Running() as run:
        return items_in(run.rsa_apply("encrypt", source_of(key), lines_of(messages), padding, hash or ""))


def decrypt(
    key: Source,
    ciphertexts: Iterable[bytes],
    *,
    padding: str = "oaep",
    hash: str | None = None,
    passphrase: str | None = None,
) -> list[bytes]:
    """The message of each ciphertext. Raises Rejected, and names them from line 1 on, if any are damaged."""
    with Running(passphrase=passphrase) as run:
        return items_in(run.rsa_apply("decrypt", source_of(key), lines_of(ciphertexts), padding, hash or ""))


def sign(
    key: Source,
    messages: Iterable[bytes],
    *,
    padding: str = "pss",
    hash: str | None = None,
    passphrase: str | None = None,
) -> list[bytes]:
    """A signature for each message."""
    with Running(passphrase=passphrase) as run:
        return items_in(run.rsa_apply("sign", source_of(key), lines_of(messages), padding, hash or ""))


def verify(
    key: Source,
    messages: Iterable[bytes],
    signatures: Iterable[bytes],
    *,
    padding: str = "pss",
    hash: str | None = None,
) -> None:
    """Raises Rejected, and names them from line 1 on, if any signatures are not valid."""
    with Running() as run:
        run.rsa_verify(source_of(key), lines_of(messages), lines_of(signatures), padding, hash or "")


def audit(
    *inputs: Source,
    against: Source | None = None,
    save: Path | None = None,
    column: str | None = None,
    report: Path | None = None,
    replace: bool = False,
    resume: bool | Path = False,
    progress: Callable[[Progress], object] | None = None,
) -> list[dict[str, Any]]:
    """Audits files and folders of keys, as `pqrsa rsa audit --json` does, and returns its findings.

    Their `modulus` and `factors` are integers. `report` names a file for them too, which `resume` needs.
    """
    with Running(replace=replace, resume=resume, progress=progress) as run:
        corpus = None if against is None else source_of(against)
        lines = run.audit(
            list(map(source_of, inputs)), corpus, optional_path(save), column or "", optional_path(report)
        )
    if report is not None:
        lines = pathlib.Path(report).read_bytes()
    findings = [json.loads(line) for line in lines.splitlines()]
    for finding in findings:
        if finding["modulus"] is not None:
            finding["modulus"] = int(finding["modulus"], 16)
        if "factors" in finding:
            finding["factors"] = [int(factor, 16) for factor in finding["factors"]]
    return findings


def shared_factors(moduli: Iterable[SupportsIndex]) -> dict[int, list[int]]:
    """Batch GCD. Maps the index of each modulus that another one splits to two factors whose product it is.

    Equal moduli do not split each other. An even modulus is split by 2, whatever the others are.
    """
    numbers = integers(moduli)
    require_at_least(0, numbers, "modulus")
    findings = audit("".join(f"{number:#x}\n" for number in numbers).encode()) if numbers else []
    factors = {finding["line"] - 1: finding["factors"] for finding in findings if "factors" in finding}
    factors.update((index, [2, n // 2]) for index, n in enumerate(numbers) if n > 2 and n % 2 == 0)
    return dict(sorted(factors.items()))

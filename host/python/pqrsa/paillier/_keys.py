from __future__ import annotations

import importlib
import operator
from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._engine import Path, Running, Source, Translated, path_of, protection, source_of, whole
from .._numbers import from_bytes, to_bytes
from ._array import EncryptedArray
from ._plain import array_of, operand, plain_array

Key = TypeVar("Key", "PublicKey", "PrivateKey")


def wrapped(kind: type[Key], native: Any) -> Key:
    key = object.__new__(kind)
    key._key = native
    return key


def magnitude(number: SupportsIndex, name: str) -> bytes:
    if operator.index(number) <= 0:
        raise ValueError(f"{name} is not positive")
    return to_bytes(operator.index(number))


class PublicKey:
    """A public key. PublicKey(n) is python-paillier's key with that modulus."""

    def __init__(self, n: SupportsIndex) -> None:
        with Translated():
            self._key = _native.PublicKey.from_modulus(magnitude(n, "n"))

    @staticmethod
    def load(source: Source, *, passphrase: str | None = None) -> PublicKey:
        """From the JSON of any key of `pqrsa paillier` or pheutil, in bytes or in a file."""
        with Running(passphrase=passphrase) as run:
            return wrapped(PublicKey, run.read_public_key(source_of(source)))

    def save(self, path: Path, *, replace: bool = False) -> None:
        """Writes its JSON to a file."""
        with Running(replace=replace) as run:
            run.write_public_key(self._key, path_of(path))

    def to_bytes(self) -> bytes:
        """Its JSON."""
        with Running() as run:
            return run.write_public_key(self._key, None)

    @property
    def n(self) -> int:
        """The modulus."""
        return from_bytes(self._key.n())

    def encrypt(
        self,
        values: ArrayLike,
        *,
        max: float | None = None,
        exponent: int | None = None,
        pack: bool = False,
        headroom: int | None = None,
    ) -> EncryptedArray:
        """Encrypts integers or floats of any shape, exactly.

        `max` is a public limit on their size. With `exponent`, they are rounded to multiples of 16**exponent. With
        `pack`, many numbers of the last axis share a ciphertext, and each has `headroom` bits to grow by: 32 by
        default, or 96 for floats. Floats are then rounded to multiples of 2**-52, unless `exponent` says otherwise.
        """
        array = plain_array(values)
        with Running() as run:
            if headroom is None:
                headroom = 96 if array.dtype == np.float64 else 32
            slack = whole(headroom, "headroom") if pack else None
            return EncryptedArray._of(
                run.encrypt(self._key, operand(array, exponent, max), array.shape, slack)
            )

    def read_ciphertexts(self, source: Source) -> EncryptedArray:
        """A list of ciphertexts in JSON, as the commands and pheutil write them, as an array of one axis."""
        with Running() as run:
            return EncryptedArray._of(run.read_ciphertexts(self._key, source_of(source)))

    def from_phe(self, encrypted_numbers: Any) -> EncryptedArray:
        """An array of python-paillier's EncryptedNumbers, in nested lists or a NumPy array, under this key."""
        numbers = np.asarray(encrypted_numbers, dtype=object)
        if not all(hasattr(number, "ciphertext") for number in numbers.flat):
            raise TypeError("from_phe takes python-paillier's EncryptedNumbers")
        n = self.n
        if any(number.public_key.n != n for number in numbers.flat):
            raise ValueError("a number is under another key")
        # They are taken as they are, so those that python-paillier would still mask are masked on their way out.
        bare = [(magnitude(x.ciphertext(be_secure=False), "a ciphertext"), x.exponent) for x in numbers.flat]
        with Running() as run:
            return EncryptedArray._of(run.import_array(self._key, bare)).reshape(numbers.shape)

    def to_phe(self) -> Any:
        """The same key as python-paillier's PaillierPublicKey."""
        if self != PublicKey(self.n):
            raise ValueError("python-paillier knows no key with a subgroup or a degree above 1")
        return importlib.import_module("phe").PaillierPublicKey(self.n)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PublicKey) and (self._key.id(), self.n) == (other._key.id(), other.n)

    def __hash__(self) -> int:
        return hash(self._key.id())

    def __repr__(self) -> str:
        return f"<Paillier public key {self._key.id()}, {self.n.bit_length()} bits>"

    def __reduce__(self) -> tuple[Callable[[bytes], PublicKey], tuple[bytes]]:
        return PublicKey.load, (self.to_bytes(),)


class PrivateKey:
    """A private key. PrivateKey(p, q) is python-paillier's key with those primes. A pickle holds it unprotected."""

    def __init__(self, p: SupportsIndex, q: SupportsIndex) -> None:
        with Running() as run:
            self._key = run.key_of_primes(magnitude(p, "p"), magnitude(q, "q"))

    @staticmethod
    def generate(
        bits: int = 2048, *, degree: int = 1, fixed_base: bool | None = None, seed: bytes | None = None
    ) -> PrivateKey:
        """Makes a key. A `degree` above 1 holds numbers that many times as long, after Damgard and Jurik.

        A key of degree 1 has a fixed base unless `fixed_base` is False. That makes encryption several times as
        fast, and assumes that a power of it by an exponent of half the key's length looks like any other power.
        """
        with Running() as run:
            has_base = degree == 1 if fixed_base is None else bool(fixed_base)
            return wrapped(
                PrivateKey, run.new_key(whole(bits, "bits"), whole(degree, "degree"), has_base, seed)
            )

    @staticmethod
    def load(source: Source, *, passphrase: str | None = None) -> PrivateKey:
        """From the JSON of `pqrsa paillier keygen` or pheutil, in bytes or in a file."""
        with Running(passphrase=passphrase) as run:
            return wrapped(PrivateKey, run.read_private_key(source_of(source)))

    def save(self, path: Path, *, passphrase: str | None = None) -> None:
        """Writes a new file of mode 0600."""
        with Running() as run:
            run.write_private_key(self._key, protection(passphrase), path_of(path))

    def to_bytes(self, *, passphrase: str | None = None) -> bytes:
        """What `save` would write."""
        with Running() as run:
            return run.write_private_key(self._key, protection(passphrase), None)

    @property
    def public_key(self) -> PublicKey:
        """The other half of the pair."""
        return wrapped(PublicKey, self._key.public_key())

    @property
    def p(self) -> int:
        """The smaller prime."""
        return min(map(from_bytes, self._key.primes()))

    @property
    def q(self) -> int:
        """The larger prime."""
        return max(map(from_bytes, self._key.primes()))

    def decrypt(self, encrypted: EncryptedArray) -> NDArray[Any]:
        """Returns float64 if any float went into the array. Otherwise it is int64, or Python's integers if it must be."""
        if not isinstance(encrypted, EncryptedArray):
            raise TypeError(f"decrypt takes an EncryptedArray, not {type(encrypted).__name__}")
        with Running() as run:
            return array_of(*run.decrypt(self._key, encrypted._gathered(run)), encrypted.shape)

    def to_phe(self) -> Any:
        """The same key as python-paillier's PaillierPrivateKey."""
        return importlib.import_module("phe").PaillierPrivateKey(self.public_key.to_phe(), self.p, self.q)

    def __repr__(self) -> str:
        return repr(self.public_key).replace("public", "private")

    def __reduce__(self) -> tuple[Callable[[bytes], PrivateKey], tuple[bytes]]:
        return PrivateKey.load, (self.to_bytes(),)

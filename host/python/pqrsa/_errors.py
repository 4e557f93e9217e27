"""The library's failures, as Python's ordinary exceptions."""

from __future__ import annotations

import errno
import os
import re

REJECTED, BAD_INPUT = 1, 2
# The library's messages name the options of the command line.
ARGUMENTS = {"force": "replace=True", "weights": "the factors", "key": "the key"}


class Rejected(ValueError):
    """A ciphertext or a signature is damaged, or is not for this key."""

    __module__ = "pqrsa"


class RangeError(OverflowError, ValueError):
    """A Paillier operation could wrap around, or a number has done so."""

    __module__ = "pqrsa"


def in_python_terms(message: bytes) -> str:
    def argument(option: re.Match[str]) -> str:
        return ARGUMENTS.get(option[1]) or option[1].replace("-", "_")

    return re.sub(r"(?<![\w/.-])--([a-z][a-z-]*)", argument, message.decode(errors="replace"))


def exception_for(cause: int, message: str) -> Exception:
    if message.startswith("overflow") or ": overflow: " in message:
        return RangeError(message)
    if cause == REJECTED:
        return Rejected(message)
    if "out of memory" in message:
        return MemoryError(message)
    if " already exists" in message or "is never replaced" in message:
        return FileExistsError(errno.EEXIST, message)
    for number in errno.errorcode:
        if f": {os.strerror(number)}" in message:
            return OSError(number, message)
    return ValueError(message) if cause == BAD_INPUT else RuntimeError(message)

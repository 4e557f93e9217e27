"""A batch engine for post-quantum RSA, and for anyone with a great deal of big-number work.

The functions here take and give Python's integers. The modules `pq`, `rsa`, `dsa` and `paillier` have the
schemes. Every call lets other threads run, and stops for Ctrl-C.
"""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native, dsa, pq, rsa
from ._engine import Progress, backend, configure
from ._errors import RangeError, Rejected
from ._numbers import divmod, gf2_pow, is_prime, multiply, powmod, primes, product, remainders
from .rsa import shared_factors

if TYPE_CHECKING:
    from . import paillier

__version__ = _native.version()
__all__ = [
    "Progress",
    "RangeError",
    "Rejected",
    "backend",
    "configure",
    "divmod",
    "dsa",
    "gf2_pow",
    "is_prime",
    "multiply",
    "paillier",
    "powmod",
    "pq",
    "primes",
    "product",
    "remainders",
    "rsa",
    "shared_factors",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `paillier` on first use, since NumPy takes longer to load than all the rest."""
    if name != "paillier":
        raise AttributeError(f"module 'pqrsa' has no attribute '{name}'")
    return importlib.import_module(".paillier", __name__)

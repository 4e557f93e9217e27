"""Plain numbers on their way between NumPy and the library."""

from __future__ import annotations

import numbers
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native

DOUBLES = 0
WORD = 8
EXACT_DOUBLE = 2**53


def is_integer(value: object) -> bool:
    return isinstance(value, (numbers.Integral, np.bool_)) or hasattr(value, "__index__")


def require_no_mask(values: object) -> None:
    if isinstance(values, (list, tuple)) and values and not isinstance(values[0], (int, float)):
        for each in values:
            require_no_mask(each)
    elif np.ma.is_masked(values):
        raise ValueError("the array has masked values; fill them first")


def plain_array(values: ArrayLike) -> NDArray[Any]:
    """As int64, as float64, or as Python's integers. Nothing is rounded on the way."""
    require_no_mask(values)
    array = np.asarray(values)
    # NumPy makes doubles of a list that has both 2**63 and -1, or both 2**60 and 0.5.
    if array.dtype.kind == "f" and array.size and not isinstance(values, (np.ndarray, np.generic)):
        if abs(array).max() >= EXACT_DOUBLE or (array == np.rint(array)).all():
            array = np.asarray(values, dtype=object)
    if array.dtype == object:
        # An array with no axes has __index__, even if it holds a float.
        items = [x.item() if isinstance(x, np.ndarray) and not x.ndim else x for x in array.flat]
        array = np.fromiter(items, dtype=object, count=array.size).reshape(array.shape)
    if array.dtype.kind in "biu":
        return array.astype(object if array.dtype == np.uint64 else np.int64, copy=False)
    if array.dtype.kind == "f" and array.dtype.itemsize <= WORD:
        return array.astype(np.float64, copy=False)
    if array.dtype.kind != "O" or not all(
        is_integer(x) or isinstance(x, (float, np.float32)) for x in array.flat
    ):
        raise TypeError("plain numbers are integers, or floats of up to 64 bits")
    if all(map(is_integer, array.flat)):
        return np.array([int(x) for x in array.flat], dtype=object).reshape(array.shape)
    if any(is_integer(x) and int(float(x)) != int(x) for x in array.flat):
        raise ValueError("an integer among the floats has more digits than a float holds")
    return array.astype(np.float64)


def negated(array: NDArray[Any]) -> NDArray[Any]:
    wraps = array.dtype == np.int64 and array.size and array.min() == np.iinfo(np.int64).min
    return np.asarray(-(array.astype(object) if wraps else array), dtype=object if wraps else array.dtype)


def operand(
    array: NDArray[Any], exponent: int | None = None, most: float | None = None, is_scalar: bool = False
) -> _native.Operand:
    if array.dtype == object:
        width = max((x.bit_length() for x in array.flat), default=0) // 8 + 1
        data = b"".join(x.to_bytes(width, "little", signed=True) for x in array.flat)
    else:
        width, data = (DOUBLES if array.dtype == np.float64 else WORD), array.tobytes()
    if most is None:
        limit = ""
    elif not 0 <= most < float("inf"):
        raise ValueError("max is a finite number, and not negative")
    else:
        # The limit of an array of float32 has been rounded as its numbers have.
        limit = hex(int(most)) if most == int(most) else repr(max(float(most), float(np.float32(most))))
    return _native.Operand(
        (width, data), None if exponent is None else operator.index(exponent), limit, is_scalar
    )


def array_of(width: int, data: bytes, shape: tuple[int, ...]) -> NDArray[Any]:
    if width in (DOUBLES, WORD):
        return np.frombuffer(data, np.float64 if width == DOUBLES else np.int64).reshape(shape).copy()
    values = [
        int.from_bytes(data[first : first + width], "little", signed=True)
        for first in range(0, len(data), width)
    ]
    return np.array(values, dtype=object).reshape(shape)

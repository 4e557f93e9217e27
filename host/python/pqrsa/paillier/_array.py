"""EncryptedArray. The library holds the ciphertexts, and NumPy works out which of them an operation takes."""

from __future__ import annotations

import importlib
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._engine import Path, Running, Source, path_of, source_of, whole
from .._numbers import from_bytes
from ._plain import negated, operand, plain_array, require_no_mask

if TYPE_CHECKING:
    from ._keys import PublicKey

PACKED_AXIS = "the last axis of a packed array must stay whole and in place"


def flattened(numbers: Sequence[Any]) -> tuple[int, ...]:
    """For methods that take f(2, 3) and f((2, 3)) alike."""
    return tuple(numbers[0]) if len(numbers) == 1 and np.ndim(numbers[0]) == 1 else tuple(numbers)


class EncryptedArray:
    """Paillier ciphertexts with a shape. It is immutable, and comes from PublicKey.encrypt.

    It can be indexed, reshaped and broadcast as a NumPy array can. It has `+` and `-` with arrays of either kind,
    and `*`, `/` and `@` with plain ones. An operation that could wrap around raises RangeError, which is an
    OverflowError.
    """

    # NumPy then leaves `plain + encrypted` to this class.
    __array_ufunc__ = None

    _array: _native.Array
    _places: NDArray[np.int64]  # Of its ciphertexts in _array. A slice is only a view of these.
    _row: int | None  # The length of the last axis, if that is packed.

    def __init__(self) -> None:
        raise TypeError("an EncryptedArray comes from PublicKey.encrypt, or from EncryptedArray.load")

    @staticmethod
    def _of(array: _native.Array, places: ArrayLike | None = None) -> EncryptedArray:
        result = object.__new__(EncryptedArray)
        shape = array.shape()
        result._array, result._row = array, array.row_numbers()
        result._places = np.arange(math.prod(shape)).reshape(shape) if places is None else np.asarray(places)
        return result

    def _gathered(self, run: _native.Run, shape: tuple[int, ...] | None = None) -> _native.Array:
        """Its own ciphertexts, in order. `shape` is one of ciphertexts, to broadcast them to."""
        places = self._places if shape is None else np.broadcast_to(self._places, shape)
        return run.take(self._array, places.astype(np.uint64).tobytes(), places.shape)

    def _held_as(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the ciphertexts, for that of the numbers."""
        if self._row is None:
            return shape
        if shape[-1:] != (self._row,):
            raise ValueError(PACKED_AXIS)
        return shape[:-1] + self._places.shape[-1:]

    def _axis(self, axis: SupportsIndex) -> int:
        index = operator.index(axis)
        if not -self.ndim <= index < self.ndim:
            raise ValueError(f"axis {index} is out of bounds for an array of {self.ndim} dimensions")
        return index % self.ndim

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the numbers."""
        return tuple(self._places.shape) if self._row is None else (*self._places.shape[:-1], self._row)

    @property
    def ndim(self) -> int:
        """How many axes it has."""
        return self._places.ndim

    @property
    def size(self) -> int:
        """How many numbers it has."""
        return math.prod(self.shape)

    @property
    def is_packed(self) -> bool:
        """Whether the numbers of its last axis share ciphertexts."""
        return self._row is not None

    @property
    def public_key(self) -> PublicKey:
        """The key that it is under."""
        from ._keys import PublicKey, wrapped

        return wrapped(PublicKey, self._array.key())

    @property
    def exponent(self) -> int:
        """Each number is an encrypted integer, its mantissa, times 16**exponent."""
        return self._array.exponent()

    @property
    def bound(self) -> int | None:
        """A public limit on the size of every mantissa. There is none if another program's ciphertext went in."""
        bound = self._array.bound()
        return None if bound is None else from_bytes(bound)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[EncryptedArray]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        raise TypeError("an encrypted array is neither true nor false")

    def __eq__(self, other: object) -> bool:
        raise TypeError("encrypted arrays cannot be compared; decrypt their difference")

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[Any]:
        raise TypeError("an encrypted array is no NumPy array; use its own methods, or decrypt it")

    def __repr__(self) -> str:
        packed = ", packed" if self.is_packed else ""
        return f"<EncryptedArray of shape {self.shape}{packed}, under the key {self._array.key().id()}>"

    def __getitem__(self, index: Any) -> EncryptedArray:
        if self._row is None:
            return self._of(self._array, self._places[index])
        parts = index if isinstance(index, tuple) else (index,)
        try:
            # The last slice keeps the index off the packed axis. It may also name that axis, as a whole.
            if parts and isinstance(parts[-1], slice) and parts[-1] == slice(None):
                places = self._places[parts]
            elif any(part is Ellipsis for part in parts[:-1]):
                raise ValueError(PACKED_AXIS)
            else:
                places = self._places[(*parts, slice(None))]
        except IndexError as error:
            raise IndexError(PACKED_AXIS if "too many" in str(error) else str(error)) from None
        return self._of(self._array, places)

    def reshape(self, *shape: Any, order: str = "C") -> EncryptedArray:
        """As NumPy's, in the order of C."""
        if order != "C":
            raise ValueError("an encrypted array has only the order of C")
        numbers = np.broadcast_to(0, self.shape).reshape(flattened(shape)).shape
        return self._of(self._array, self._places.reshape(self._held_as(numbers)))

    def transpose(self, *axes: Any) -> EncryptedArray:
        """As NumPy's."""
        order = [self._axis(axis) for axis in flattened(axes) if axis is not None] or list(range(self.ndim))[
            ::-1
        ]
        if self.is_packed and order[-1] != self.ndim - 1:
            raise ValueError(PACKED_AXIS)
        return self._of(self._array, self._places.transpose(order))

    @property
    def T(self) -> EncryptedArray:
        """With its axes in reverse."""
        return self.transpose()

    def __neg__(self) -> EncryptedArray:
        with Running() as run:
            return self._of(run.negate(self._gathered(run)))

    def __pos__(self) -> EncryptedArray:
        return self

    def __add__(self, other: EncryptedArray | ArrayLike) -> EncryptedArray:
        if isinstance(other, EncryptedArray):
            shape = np.broadcast_shapes(self.shape, other.shape)
            with Running() as run:
                return self._of(
                    run.add(
                        self._gathered(run, self._held_as(shape)), other._gathered(run, other._held_as(shape))
                    )
                )
        plain = plain_array(other)
        shape = np.broadcast_shapes(self.shape, plain.shape)
        addends = operand(np.broadcast_to(plain, shape)) if plain.ndim else operand(plain, is_scalar=True)
        with Running() as run:
            return self._of(run.add_plain(self._gathered(run, self._held_as(shape)), addends))

    __radd__ = __add__

    def __sub__(self, other: EncryptedArray | ArrayLike) -> EncryptedArray:
        return self + (-other if isinstance(other, EncryptedArray) else negated(plain_array(other)))

    def __rsub__(self, other: ArrayLike) -> EncryptedArray:
        return -self + other

    def multiply(
        self, factors: ArrayLike, *, max: float | None = None, exponent: int | None = None
    ) -> EncryptedArray:
        """`self * factors`. The options are those of PublicKey.encrypt, for the factors."""
        if isinstance(factors, EncryptedArray):
            raise TypeError("Paillier cannot multiply two encrypted arrays")
        plain = plain_array(factors)
        if self.is_packed and plain.shape[-1:] not in ((), (1,)):
            raise ValueError("the numbers of a packed axis can only be multiplied by one factor")
        shape = self._held_as(np.broadcast_shapes(self.shape, plain.shape))
        numbers = operand(
            np.broadcast_to(plain, shape) if plain.ndim else plain, exponent, max, not plain.ndim
        )
        with Running() as run:
            return self._of(run.scale(self._gathered(run, shape), numbers))

    def __mul__(self, factors: ArrayLike) -> EncryptedArray:
        return self.multiply(factors)

    __rmul__ = __mul__

    def __truediv__(self, divisors: ArrayLike) -> EncryptedArray:
        """Multiplies by the float that is nearest to each reciprocal."""
        plain = plain_array(divisors).astype(np.float64)
        if not plain.all():
            raise ZeroDivisionError("division by zero")
        return self * (1 / plain)

    def dot(
        self, matrix: ArrayLike, *, max: float | None = None, exponent: int | None = None
    ) -> EncryptedArray:
        """`self @ matrix`. The options are those of PublicKey.encrypt, for the matrix."""
        return self._product(matrix, False, exponent, max)

    def rdot(
        self, matrix: ArrayLike, *, max: float | None = None, exponent: int | None = None
    ) -> EncryptedArray:
        """`matrix @ self`, likewise."""
        return self._product(matrix, True, exponent, max)

    def __matmul__(self, matrix: ArrayLike) -> EncryptedArray:
        return self.dot(matrix)

    def __rmatmul__(self, matrix: ArrayLike) -> EncryptedArray:
        return self.rdot(matrix)

    def _product(
        self, matrix: ArrayLike, on_left: bool, exponent: int | None, most: float | None
    ) -> EncryptedArray:
        if isinstance(matrix, EncryptedArray):
            raise TypeError("Paillier cannot multiply two encrypted arrays")
        plain = plain_array(matrix)
        if plain.ndim not in (1, 2) or not self.ndim:
            raise ValueError("@ takes an encrypted array with an axis, and a plain vector or matrix")
        axis = self.ndim - (2 if on_left and self.ndim > 1 else 1)
        rows = plain.T if on_left else plain
        if len(rows) != self.shape[axis]:
            raise ValueError(f"the shapes {self.shape} and {plain.shape} do not fit for @")
        with Running() as run:
            columns = rows.shape[1] if rows.ndim == 2 else 1
            result = self._of(run.contract(self._gathered(run), axis, operand(rows, exponent, most), columns))
        return result if rows.ndim == 2 else self._of(result._array, result._places.squeeze(axis))

    def sum(
        self,
        axis: SupportsIndex | Sequence[SupportsIndex] | None = None,
        dtype: None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> EncryptedArray:
        """As NumPy's, and np.sum calls it."""
        if dtype is not None or out is not None:
            raise TypeError("an encrypted sum takes no dtype and no out")
        axes = range(self.ndim) if axis is None else [self._axis(each) for each in flattened([axis])]
        if len(set(axes)) != len(axes):
            raise ValueError("an axis is repeated")
        with Running() as run:
            array = self._gathered(run)
            for each in sorted(axes, reverse=True):
                array = run.sum(array, each)
        result = self._of(array)
        return self._of(array, np.expand_dims(result._places, tuple(axes))) if keepdims else result

    def sum_by_bucket(self, buckets: ArrayLike, count: int | None = None) -> EncryptedArray:
        """Adds up the rows of the first axis that are in each of `count` buckets, as np.bincount does with weights.

        `buckets` has each row's bucket, or a negative number for none. If it has a column for each of several
        features, the result has the shape (features, count, ...).
        """
        require_no_mask(buckets)
        numbers = np.asarray(buckets)
        if numbers.size and (numbers.dtype.kind not in "biu" or numbers.max() > np.iinfo(np.int64).max):
            raise TypeError("buckets are integers of up to 63 bits")
        if numbers.ndim not in (1, 2) or len(numbers) != len(self):
            raise ValueError(
                f"the buckets have the shape {numbers.shape}, and the array has {len(self)} rows"
            )
        numbers = numbers.astype(np.int64)
        total = int(numbers.max(initial=-1)) + 1 if count is None else whole(count, "count")
        with Running() as run:
            features = numbers.shape[1] if numbers.ndim == 2 else 1
            result = self._of(run.sum_by_bucket(self._gathered(run), numbers.tobytes(), features, total))
        return result if numbers.ndim == 2 else self._of(result._array, result._places[0])

    def rerandomise(self) -> EncryptedArray:
        """Fresh ciphertexts of the same numbers. The result of any operation gets them by itself when it is written."""
        with Running() as run:
            return self._of(run.rerandomise(self._gathered(run)))

    def save(self, path: Path, *, replace: bool = False) -> None:
        """Writes the array and its public key to a file."""
        with Running(replace=replace) as run:
            run.save_array(self._gathered(run), False, path_of(path))

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        with Running() as run:
            return run.save_array(self._gathered(run), False, None)

    @staticmethod
    def load(source: Source) -> EncryptedArray:
        """From what `save` or `to_bytes` gave. Unlike a pickle, that is safe to take from another party."""
        with Running() as run:
            return EncryptedArray._of(run.load_array(source_of(source)))

    def write_ciphertexts(self, path: Path, *, replace: bool = False) -> None:
        """Writes a line of JSON for each number, for the commands of `pqrsa paillier`."""
        with Running(replace=replace) as run:
            run.save_array(self._gathered(run), True, path_of(path))

    def to_phe(self) -> NDArray[np.object_]:
        """A NumPy array of python-paillier's EncryptedNumbers."""
        key, number = self.public_key.to_phe(), importlib.import_module("phe").EncryptedNumber
        with Running() as run:
            bare = run.export_array(self._gathered(run))
        return np.array(
            [number(key, from_bytes(value), exponent) for value, exponent in bare], dtype=object
        ).reshape(self.shape)

    def __reduce__(self) -> tuple[Callable[[bytes], EncryptedArray], tuple[bytes]]:
        return EncryptedArray.load, (self.to_bytes(),)

    def __copy__(self) -> EncryptedArray:
        return self

    def __deepcopy__(self, memo: object) -> EncryptedArray:
        return self


def concatenate(arrays: Iterable[EncryptedArray]) -> EncryptedArray:
    """Joins arrays along their first axis. To stack them, give each a new one with `array[None]`."""
    with Running() as run:
        parts = [array._gathered(run) for array in arrays]
        if not parts:
            raise ValueError("there is no array to concatenate")
        while len(parts) > 1:
            parts = [*map(run.join, parts[::2], parts[1::2]), *parts[len(parts) & ~1 :]]
    return EncryptedArray._of(parts[0])

"""Arithmetic on Python's integers. Anything with __index__ serves, such as gmpy2's and NumPy's integers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import SupportsIndex, Union, overload

from ._engine import Progress, Running, whole

Integers = Union[SupportsIndex, Iterable[SupportsIndex]]
"""A sequence, or one integer for all."""


def to_bytes(number: int) -> bytes:
    return number.to_bytes((number.bit_length() + 7) // 8, "little")


def from_bytes(data: bytes) -> int:
    return int.from_bytes(data, "little")


def integers(numbers: Iterable[SupportsIndex]) -> list[int]:
    if isinstance(numbers, (str, bytes, bytearray)):
        raise TypeError(f"integers are wanted, and not {type(numbers).__name__}")
    return list(map(operator.index, numbers))


def one_or_many(numbers: Integers) -> int | list[int]:
    # A NumPy array has both __index__ and __iter__, and only one with no axes is a number.
    if isinstance(numbers, int):
        return numbers
    if isinstance(numbers, Iterable) and getattr(numbers, "ndim", 1) != 0:
        return integers(numbers)
    return operator.index(numbers)  # type: ignore[arg-type]


def columns(*arguments: Integers) -> list[list[int]]:
    given = [one_or_many(argument) for argument in arguments]
    lengths = {len(column) for column in given if isinstance(column, list)} or {1}
    if len(lengths) > 1:
        raise ValueError(f"the sequences have different lengths: {sorted(lengths)}")
    (count,) = lengths
    return [column if isinstance(column, list) else [column] * count for column in given]


def require_at_least(least: int, numbers: list[int], role: str) -> None:
    if numbers and min(numbers) < least:
        index = next(i for i, number in enumerate(numbers) if number < least)
        raise ValueError(f"the {role} at index {index} is {'negative' if numbers[index] else 'zero'}")


def powmod(bases: Integers, exponents: Integers, moduli: Integers) -> list[int]:
    """Returns pow(base, exponent, modulus) for each row. Each argument is a sequence, or one integer for all.

    Moduli are positive. For odd moduli and exponents that are not negative, the time depends only on the lengths
    of the numbers.
    """
    base_list, exponent_list, modulus_list = columns(bases, exponents, moduli)
    require_at_least(1, modulus_list, "modulus")
    reduced = [
        to_bytes(pow(base, -1, modulus) if exponent < 0 else base if 0 <= base < modulus else base % modulus)
        for base, exponent, modulus in zip(base_list, exponent_list, modulus_list)
    ]
    with Running() as run:
        powers = run.power_mod(
            reduced, [to_bytes(abs(e)) for e in exponent_list], list(map(to_bytes, modulus_list))
        )
    return list(map(from_bytes, powers))


def gf2_pow(bases: Integers, exponents: Integers, polynomials: Integers) -> list[int]:
    """Like powmod, for polynomials over GF(2), in which bit i is the coefficient of x^i."""
    lists = columns(bases, exponents, polynomials)
    for numbers, role in zip(lists, ("base", "exponent", "polynomial")):
        require_at_least(0, numbers, role)
    with Running() as run:
        return list(map(from_bytes, run.gf2_power(*(list(map(to_bytes, numbers)) for numbers in lists))))


@overload
def is_prime(numbers: Iterable[SupportsIndex]) -> list[bool]: ...
@overload
def is_prime(numbers: SupportsIndex) -> bool: ...
def is_prime(numbers: Integers) -> bool | list[bool]:
    """The Baillie-PSW test of each number. One number alone gives one answer, and not a list."""
    given = one_or_many(numbers)
    with Running() as run:
        answers = run.are_prime(
            [to_bytes(max(n, 0)) for n in (given if isinstance(given, list) else [given])]
        )
    return answers if isinstance(given, list) else answers[0]


def primes(
    bits: int,
    count: int = 1,
    *,
    kind: str = "plain",
    sampler: str = "uniform",
    seed: bytes | None = None,
    progress: Callable[[Progress], object] | None = None,
) -> list[int]:
    """Random primes of exactly that length. The options are those of `pqrsa primes`, and a seed has 32 bytes."""
    with Running(progress=progress) as run:
        data = run.primes(whole(bits, "bits"), whole(count, "count"), kind, sampler, seed)
    return records_in(data, (bits + 7) // 8)


def records_of(numbers: list[int]) -> tuple[bytes, int]:
    """Returns them at one width, and its bits."""
    width = max((max(numbers).bit_length() + 7) // 8, 1)
    return b"".join(number.to_bytes(width, "little") for number in numbers), 8 * width


def records_in(data: bytes, width: int) -> list[int]:
    return [from_bytes(data[first : first + width]) for first in range(0, len(data), width)]


def by_length(numbers: list[int]) -> list[list[int]]:
    """The indices of the numbers, in groups that lose little by being padded to one width. Short ones come first."""
    groups: dict[int, list[int]] = {}
    for index, number in enumerate(numbers):
        groups.setdefault((max(number.bit_length() - 1, 0) // 64).bit_length(), []).append(index)
    return [groups[length] for length in sorted(groups)]


def multiply(a: SupportsIndex, b: SupportsIndex) -> int:
    """Returns a * b. It pays for numbers of 100,000 bits or more."""
    left, right = operator.index(a), operator.index(b)
    with Running() as run:
        size = from_bytes(run.multiply(to_bytes(abs(left)), to_bytes(abs(right))))
    return -size if (left < 0) != (right < 0) else size


# The library's longest record.
LONGEST_FACTOR_BITS = 1 << 24


def product(numbers: Iterable[SupportsIndex]) -> int:
    """Returns math.prod(numbers), by a product tree."""
    factors = integers(numbers)
    total = (-1) ** sum(factor < 0 for factor in factors)
    for group in by_length(factors):
        parts = [abs(factors[index]) for index in group]
        if parts[0].bit_length() <= LONGEST_FACTOR_BITS:
            with Running() as run:
                parts = [from_bytes(run.product(*records_of(parts)))]
        while len(parts) > 1:
            parts = [*map(multiply, parts[::2], parts[1::2]), *parts[len(parts) & ~1 :]]
        total = total * parts[0] if abs(total) == 1 else multiply(total, parts[0])
    return int(total)


def remainders(dividend: SupportsIndex, moduli: Iterable[SupportsIndex]) -> list[int]:
    """Returns dividend % modulus for each positive modulus, by a remainder tree."""
    value, divisors = operator.index(dividend), integers(moduli)
    require_at_least(1, divisors, "modulus")
    results = [0] * len(divisors)
    for group in by_length(divisors):
        records, bits = records_of([divisors[index] for index in group])
        with Running() as run:
            data = run.remainders(to_bytes(abs(value)), records, bits)
        for index, remainder in zip(group, records_in(data, bits // 8)):
            results[index] = divisors[index] - remainder if value < 0 and remainder else remainder
    return results


def divmod(a: SupportsIndex, b: SupportsIndex) -> tuple[int, int]:
    """Python's divmod, in quasi-linear time."""
    dividend, divisor = operator.index(a), operator.index(b)
    if divisor == 0:
        raise ZeroDivisionError("division by zero")
    with Running() as run:
        quotient, remainder = map(from_bytes, run.divide(to_bytes(abs(dividend)), to_bytes(abs(divisor))))
    if (dividend < 0) != (divisor < 0):
        quotient, remainder = (-quotient - 1, abs(divisor) - remainder) if remainder else (-quotient, 0)
    return quotient, -remainder if divisor < 0 else remainder

"""Arithmetic, against Python's integers and gmpy2."""

import math

import gmpy2
import numpy as np
import pytest

import pqrsa


@pytest.mark.parametrize("count", [1, 3, 70])
def test_powmod(draw, count):
    for bits in (2, 64, 521, 2048):
        moduli = [draw.getrandbits(bits) + 1 for _ in range(count)]
        bases = [draw.getrandbits(bits + 9) - (1 << bits) for _ in moduli]
        exponents = [draw.getrandbits(draw.randrange(300)) for _ in moduli]
        assert pqrsa.powmod(bases, exponents, moduli) == list(map(pow, bases, exponents, moduli))


def test_powmod_takes_one_integer_for_all_and_any_kind_of_integer():
    assert pqrsa.powmod(np.arange(4), gmpy2.mpz(5), np.uint8(7)) == [pow(n, 5, 7) for n in range(4)]
    assert pqrsa.powmod(3, (e for e in (-1, 0)), 7) == [5, 1]
    assert pqrsa.powmod(2, 10, 1000) == [24]
    assert pqrsa.powmod([], 2, 3) == []


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((2, 3, [5, 0]), ValueError, "index 1 is zero"),
        (([1, 2], [1, 2, 3], 5), ValueError, "different lengths"),
        ((2, -1, 4), ValueError, "not invertible"),
        ((2.0, 3, 5), TypeError, "float"),
        (("12", 3, 5), TypeError, "str"),
        ((2, 3, 1 << (1 << 24)), ValueError, "bits"),
    ],
    ids=range(6),
)
def test_powmod_refuses(arguments, error, words):
    with pytest.raises(error, match=words):
        pqrsa.powmod(*arguments)


def test_is_prime(draw):
    numbers = [*range(-3, 200), 3215031751, 2**521 - 1, *(draw.getrandbits(80) | 1 for _ in range(300))]
    assert pqrsa.is_prime(numbers) == [n > 1 and gmpy2.is_prime(n) for n in numbers]
    assert pqrsa.is_prime(97) is True


def test_primes():
    found = pqrsa.primes(257, 5, seed=bytes(32))
    assert len(set(found)) == 5 and all(p.bit_length() == 257 and gmpy2.is_prime(p) for p in found)
    assert found == pqrsa.primes(257, 5, seed=bytes(32)) != pqrsa.primes(257, 5)
    assert gmpy2.is_prime(pqrsa.primes(128, kind="safe")[0] // 2)


def test_gf2_pow():
    assert pqrsa.gf2_pow(0x53, 254, 0x11B) == [0xCA]


def test_long_integers(draw):
    a, b = draw.getrandbits(700_000), draw.getrandbits(200_000)
    for x, y in ((a, b), (-a, b), (a, -b), (-b, -a), (0, 5), (-6, 3)):
        assert pqrsa.multiply(x, y) == gmpy2.mpz(x) * y
        assert pqrsa.divmod(x, y) == divmod(gmpy2.mpz(x), y)
    with pytest.raises(ZeroDivisionError):
        pqrsa.divmod(1, 0)


def test_trees(draw):
    numbers = [draw.getrandbits(draw.choice([3, 64, 900, 9000])) + 1 for _ in range(200)]
    assert pqrsa.product([-1, *numbers]) == -math.prod(numbers)
    assert (pqrsa.product([]), pqrsa.product([5, 0])) == (1, 0)
    dividend = -draw.getrandbits(300_000)
    assert pqrsa.remainders(dividend, numbers) == [dividend % n for n in numbers]


def test_shared_factors():
    p, q, r, s, t, u = pqrsa.primes(256, 6)
    moduli = [p * q, s * t, p * r, q * r, s * t, u * u]
    assert pqrsa.shared_factors(moduli) == {0: sorted([p, q]), 2: sorted([p, r]), 3: sorted([q, r])}
    assert pqrsa.shared_factors([]) == {}

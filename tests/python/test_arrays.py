"""Arithmetic on encrypted arrays, against NumPy on Python's integers and fractions."""

from fractions import Fraction

import numpy as np
import pytest

from pqrsa import RangeError
from pqrsa.paillier import PrivateKey, concatenate


def integers(draw, *shape, bits=40):
    numbers = [draw.randint(-(1 << bits), 1 << bits) for _ in range(int(np.prod(shape)))]
    return np.array(numbers, dtype=object).reshape(shape)


def exact(floats):
    return np.vectorize(Fraction, otypes=[object])(floats)


@pytest.fixture
def holds(key):
    def check(encrypted, expected):
        plain = key.decrypt(encrypted)
        assert encrypted.shape == plain.shape == np.shape(expected)
        assert plain.tolist() == np.asarray(expected).tolist()

    return check


@pytest.mark.parametrize(
    "values",
    [
        7,
        [],
        [[], []],
        [0, 1, -1, 2**63 - 1, -(2**63)],
        [2**63, -1],
        [[2**900]],
        [0.1, -1e-30, 1e100, 3],
        [5e-200],
    ],
    ids=range(8),
)
def test_numbers_come_back_exactly(encrypt, holds, values):
    holds(encrypt(values), np.array(values, dtype=object))


def test_the_type_of_a_result(key, encrypt):
    types = [key.decrypt(encrypt(values)).dtype for values in ([1], [1.0], [2**70], np.uint8([1]), [True])]
    assert types == [np.int64, np.float64, object, np.int64, np.int64]


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[1],
        lambda a: a[::-1, 1:, -1],
        lambda a: a[..., None, 2],
        lambda a: a[[1, 1, 0], :, [0, 3, 2]],
        lambda a: a[np.array([False, True])],
        lambda a: a[1, 2, 3],
        lambda a: a[:0],
        lambda a: a.T,
        lambda a: np.reshape(np.transpose(a), (6, 4)),
        lambda a: a.transpose(1, 0, 2).reshape(-1, 4)[2:],
        lambda a: a.sum(),
        lambda a: a.sum(1),
        lambda a: a[:, :0].sum(1),
        lambda a: np.sum(a, axis=(0, -1), keepdims=True),
        lambda a: a + a[0],
        lambda a: a[:, :1] - a[0, :, :1],
        lambda a: -a,
        lambda a: 5 - a,
        lambda a: np.arange(4) + a,
        lambda a: a * -3,
        lambda a: a * 0,
        lambda a: np.array([[-2], [0], [2**40]]) * a,
    ],
)
def test_it_follows_numpy(draw, encrypt, holds, view):
    plain = integers(draw, 2, 3, 4)
    holds(view(encrypt(plain)), view(plain))


@pytest.mark.parametrize(
    ("left", "right"),
    [((5,), (5,)), ((1,), (1, 1)), ((70,), (70, 9)), ((3, 4), (4, 2)), ((3, 4), (4,)), ((4,), (4, 200))],
)
@pytest.mark.parametrize("bits", [0, 7, 70])
def test_matrix_products(draw, encrypt, holds, left, right, bits):
    a, b = integers(draw, *left, bits=bits), integers(draw, *right, bits=bits)
    holds(encrypt(a) @ b, a @ b)
    holds(a @ encrypt(b), a @ b)


def test_floats_are_rounded_only_at_the_end(encrypt, holds):
    random = np.random.default_rng(1)
    a, b, c = random.normal(size=(2, 6)), random.normal(size=(6, 3)), random.normal(size=3)
    holds(encrypt(a) @ b + c, (exact(a) @ exact(b) + exact(c)).astype(float))
    holds(encrypt(a) * 0.1 - encrypt([[1], [2]]), (exact(a) * Fraction(0.1) - [[1], [2]]).astype(float))
    holds(encrypt([3, 5]) / 2 + 0.25, [1.75, 2.75])
    holds(encrypt([0.3], exponent=-1), [5 / 16])


def test_sums_by_bucket(draw, encrypt, holds):
    plain = integers(draw, 50, 2)
    buckets = np.array([[draw.randrange(-1, 4) for _ in range(3)] for _ in plain])
    expected = [[plain[column == bucket].sum(0) for bucket in range(5)] for column in buckets.T]
    holds(encrypt(plain).sum_by_bucket(buckets, 5), expected)
    holds(encrypt(plain, pack=True).sum_by_bucket(buckets, 5), expected)
    holds(encrypt(plain).sum_by_bucket(buckets[:, 0]), expected[0][:4])
    with pytest.raises(ValueError, match="2 buckets"):
        encrypt(plain).sum_by_bucket(buckets, 2)


def test_packing(draw, encrypt, holds):
    a, b, weights = (
        integers(draw, 3, 50, bits=15),
        integers(draw, 3, 50, bits=15),
        integers(draw, 2, 3, bits=6),
    )
    x, y = (encrypt(plain, max=2**15, pack=True) for plain in (a, b))
    holds(x - y * 3 + b, a - 2 * b)
    holds(weights @ x, weights @ a)
    holds(x[1:].sum(0), a[1:].sum(0))
    holds(encrypt([0.5, -2.25], pack=True) * 2 + 1, [2.0, -3.5])
    assert len(x.to_bytes()) < len(encrypt(a).to_bytes()) / 10
    for breaks_a_row in (
        lambda: x[:, 1],
        lambda: x.T,
        lambda: x.sum(1),
        lambda: x * b,
        lambda: x + encrypt(a),
    ):
        with pytest.raises((ValueError, IndexError), match="pack"):
            breaks_a_row()
    with pytest.raises(RangeError, match="headroom"):
        x * 2**40


def test_a_packed_array_keeps_the_digits_of_an_addend(key, encrypt):
    halves = encrypt([1, 2, 3], pack=True, headroom=99) / 2
    assert np.allclose(key.decrypt(halves + 0.03), [0.53, 1.03, 1.53], rtol=0, atol=2**-50)
    assert np.allclose(key.decrypt(encrypt([[1.5, 2], [3, 4]], pack=True).sum(0) / 3), [1.5, 2])
    with pytest.raises(RangeError):
        encrypt([1, 2, 3], pack=True) / 2 + 0.03


def test_lists_of_numpys_numbers(encrypt, holds):
    holds(encrypt([np.array(1e16), np.array(2.75)]), [1e16, 2.75])
    holds(encrypt([np.uint64(2**53 - 1), -1]) * 3, [3 * 2**53 - 3, -3])
    holds(encrypt(np.float32([0.1]), max=0.1), np.float32([0.1]))
    holds(encrypt([2**70], max=2.0**70), [2**70])


def test_concatenation(encrypt, holds):
    holds(concatenate([encrypt([1, 2]), encrypt([]), encrypt([0.5]) * 3]), [1, 2, 1.5])
    holds(concatenate(encrypt(row, pack=True)[None] for row in ([1, 2], [3, 4])), [[1, 2], [3, 4]])
    for parts in ([encrypt(1), encrypt(2)], [encrypt([1]), encrypt([[2]])], [encrypt([1]), encrypt(2)]):
        with pytest.raises(ValueError, match="axis"):
            concatenate(parts)


def test_nothing_wraps_around(key, encrypt, holds):
    encrypted, plain = encrypt([-1, 1]), 1
    with pytest.raises(OverflowError, match="wrap"):
        while True:
            encrypted, plain = encrypted * (2**64 - 1), plain * (2**64 - 1)
            holds(encrypted, [-plain, plain])
    with pytest.raises(RangeError):
        while True:
            encrypted, plain = encrypted + encrypted, 2 * plain
    holds(encrypted, [-plain, plain])
    with pytest.raises(RangeError):
        encrypt(key.public_key.n)


def test_the_public_fields_tell_nothing_of_ordinary_numbers(encrypt):
    for arrays in ([[0, 0], [2**62, -5]], [[0.0, 1.0], [1e-9, 1e15]]):
        assert len({(each.exponent, each.bound) for each in map(encrypt, arrays)}) == 1


@pytest.mark.parametrize(
    ("slip", "error"),
    [
        (lambda encrypt: encrypt([float("nan")]), ValueError),
        (lambda encrypt: encrypt([np.ma.array([1, 2], mask=[0, 1])]), ValueError),
        (lambda encrypt: encrypt([1]).sum_by_bucket(np.ma.array([0], mask=[1])), ValueError),
        (lambda encrypt: encrypt(["1"]), TypeError),
        (lambda encrypt: encrypt([1j]), TypeError),
        (lambda encrypt: encrypt([2**60 + 1, 0.5]), ValueError),
        (lambda encrypt: encrypt([3], max=2), ValueError),
        (lambda encrypt: encrypt([1]) * encrypt([1]), TypeError),
        (lambda encrypt: encrypt([1, 2]) + [1, 2, 3], ValueError),
        (lambda encrypt: encrypt([1, 2]) @ [1, 2, 3], ValueError),
        (lambda encrypt: encrypt([1]) + PrivateKey.generate(512).public_key.encrypt([1]), ValueError),
        (lambda encrypt: PrivateKey.generate(512).decrypt(encrypt([1])), ValueError),
    ],
)
def test_slips(encrypt, slip, error):
    with pytest.raises(error):
        slip(encrypt)


@pytest.mark.parametrize("options", [{"fixed_base": False}, {"degree": 2}])
def test_other_keys(options):
    other = PrivateKey.generate(512, **options)
    assert other.decrypt(other.public_key.encrypt([2**300, -3]) @ [2, 5]) == 2**301 - 15

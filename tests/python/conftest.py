"""These tests run on the installed package, with NumPy, gmpy2 and python-paillier beside it."""

import random

import pytest

from pqrsa.paillier import PrivateKey


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:a key of fewer than 2048 bits")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def draw(request):
    return random.Random(request.node.name)


@pytest.fixture(scope="session")
def key():
    return PrivateKey.generate(1024, seed=bytes(32))


@pytest.fixture(scope="session")
def encrypt(key):
    return key.public_key.encrypt

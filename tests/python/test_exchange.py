"""Paillier keys and arrays in files and pickles, and on their way to and from python-paillier."""

import pickle
from pathlib import Path

import numpy as np
import phe
import pytest
from test_schemes import command

import pqrsa
from pqrsa.paillier import EncryptedArray, PrivateKey, PublicKey

SAMPLES = Path(__file__).resolve().parents[1] / "cli" / "samples" / "paillier"
PLAIN = [[1.5, -2.0, 0.0], [1e-9, 7.0, 3.25]]


def test_python_paillier_decrypts_and_adds_to_ours(key, encrypt):
    theirs = phe.PaillierPrivateKey(phe.PaillierPublicKey(key.public_key.n), key.p, key.q)
    assert key.to_phe() == theirs
    numbers = encrypt(PLAIN).to_phe()
    assert [[theirs.decrypt(each) for each in row] for row in numbers] == PLAIN
    assert key.decrypt(key.public_key.from_phe(numbers[0] + 1)).tolist() == [2.5, -1, 1]


def test_we_take_its_keys_and_numbers():
    public, private = phe.generate_paillier_keypair(n_length=1024)
    encrypted = PublicKey(public.n).from_phe([public.encrypt(x) for x in (3, -0.5, 2**70)])
    assert encrypted.bound is None
    assert PrivateKey(private.p, private.q).decrypt(encrypted * 2).tolist() == [6, -1, 2**71]
    assert private.decrypt((encrypted[:2] @ [1, 4]).to_phe()[()]) == 1


def test_encryption_is_random_and_results_leave_with_fresh_masks(encrypt):
    def values(encrypted):
        return [each.ciphertext(be_secure=False) for each in encrypted.to_phe()]

    zeros = encrypt([0] * 40)
    assert (
        len(
            set(
                values(zeros)
                + values(zeros * 1)
                + values(zeros * 0)
                + values(zeros + 0)
                + values(zeros[::-1])
            )
        )
        == 200
    )


def test_pickles(key, encrypt):
    for encrypted in (encrypt(PLAIN), encrypt(PLAIN, pack=True, exponent=-30), encrypt(PLAIN).T.T * 1):
        same_key, public, same = pickle.loads(pickle.dumps((key, key.public_key, encrypted)))
        assert same_key.decrypt(same).tolist() == PLAIN
        assert public == same.public_key == key.public_key


def test_files(key, encrypt):
    key.save("k.key", passphrase="a secret")
    assert Path("k.key").stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileExistsError):
        key.save("k.key")
    encrypt(np.arange(100)).save("array")
    assert Path("array").stat().st_size < 100 * 256 + 600
    opened = PrivateKey.load("k.key", passphrase="a secret").decrypt(EncryptedArray.load("array"))
    assert opened.tolist() == list(range(100))
    assert pqrsa.pq.inspect("array")["kind"] == "array"


def test_every_damaged_array_is_refused(encrypt):
    data = encrypt([1, 2]).to_bytes()
    for place in range(0, len(data), 7):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]):
            with pytest.raises(ValueError):
                EncryptedArray.load(damaged)


def test_the_first_version_of_an_array_opens():
    key = PrivateKey.load(SAMPLES / "standard.key")
    assert key.decrypt(EncryptedArray.load(SAMPLES / "v1.array")).tolist() == PLAIN
    assert key.decrypt(EncryptedArray.load(SAMPLES / "v1-packed.array")).tolist() == [5, -6, 7]


def test_the_commands_share_keys_and_ciphertexts(key, encrypt):
    key.save("k.key")
    encrypt([1.5, 2]).write_ciphertexts("values.json")
    command("paillier", "scale", "--key", "k.key", "--by", "1.05", "values.json", "-o", "more.json")
    assert command("paillier", "decrypt", "--key", "k.key", "values.json").split() == [b"1.5", b"2"]
    assert key.decrypt(key.public_key.read_ciphertexts("more.json")).tolist() == [1.575, 2.1]

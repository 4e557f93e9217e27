"""Post-quantum RSA, ordinary RSA, DSA and the audit. The command's own tests check the schemes themselves."""

import subprocess
import sys
from pathlib import Path

import pytest

import pqrsa
from pqrsa import dsa, pq, rsa

MESSAGES = [b"one", b"", b"\n\0#", b""]


def command(*words):
    return subprocess.run(
        [Path(sys.executable).with_name("pqrsa"), *words], check=True, capture_output=True
    ).stdout


def test_post_quantum_keys():
    pq.generate_key("alice", "4KiB", prime_bits=512, passphrase="a secret")
    assert pq.inspect("alice.pub")["prime_count"] == 64
    pq.check_key("alice.key", passphrase="a secret")
    ciphertext = pq.encrypt(Path("alice.pub"), b"letter")
    assert pq.decrypt("alice.key", ciphertext, passphrase="a secret") == b"letter"
    with pytest.raises(ValueError, match="passphrase"):
        pq.decrypt("alice.key", ciphertext)
    with pytest.raises(FileExistsError):
        pq.generate_key("alice", "4KiB", prime_bits=512)


def test_files_pass_to_and_from_the_command():
    command("keygen", "--size", "4KiB", "--prime-bits", "512", "-o", "bob")
    pq.encrypt("bob.pub", b"letter", "letter.pq")
    assert command("decrypt", "--key", "bob.key", "letter.pq") == b"letter"
    with pytest.raises(FileExistsError, match="replace"):
        pq.encrypt("bob.pub", b"letter", "letter.pq")
    with pytest.raises(FileNotFoundError):
        pq.encrypt("nobody.pub", b"letter")
    with pytest.raises(pqrsa.Rejected):
        pq.decrypt("bob.key", Path("letter.pq").read_bytes()[:-1])

    signature = pq.sign("bob.key", b"letter")
    pq.verify("bob.pub", b"letter", signature)
    with pytest.raises(pqrsa.Rejected):
        pq.verify("bob.pub", b"latter", signature)
    ciphertext, secret = pq.encapsulate("bob.pub")
    assert pq.decapsulate("bob.key", ciphertext) == secret and len(secret) == 32


def test_rsa():
    (private,) = rsa.generate_keys("keys")
    public = rsa.public_key(private)
    assert rsa.decrypt(private, rsa.encrypt(public, MESSAGES)) == MESSAGES
    signatures = rsa.sign(private, MESSAGES)
    rsa.verify(public, MESSAGES, signatures)
    with pytest.raises(pqrsa.Rejected):
        rsa.verify(public, MESSAGES, signatures[::-1])
    assert rsa.encrypt(public, []) == []
    with pytest.raises(TypeError, match="bytes"):
        rsa.sign(private.read_text(), MESSAGES)


def test_dsa():
    (private,) = dsa.generate_keys("keys")
    signatures = dsa.sign(private, MESSAGES)
    dsa.verify(private.with_suffix(".pub"), MESSAGES, signatures)
    with pytest.raises(pqrsa.Rejected):
        dsa.verify(private.with_suffix(".pub"), MESSAGES, signatures[::-1])


@pytest.mark.filterwarnings("ignore:.*a modulus of only")
def test_audit():
    Path("old.csv").write_text("id,n\nweb,8f\n")
    assert rsa.audit("old.csv", save="corpus") == []
    findings = rsa.audit(b"bb\n", against="corpus")
    assert [(each.get("id"), each["modulus"], each["factors"]) for each in findings] == [
        (None, 187, [11, 17]),
        ("web", 143, [11, 13]),
    ]

"""Times the Python package beside sf-heu, python-paillier and gmpy2, on one thread, and prints JSON.

The harness runs it as `python python_peers.py SHRINK`, in an environment that has all four. Each time is CPU seconds
from Python's numbers or NumPy's arrays to the same, with keys and their tables made beforehand.
"""

import json
import os
import random
import sys
import time

import gmpy2
import numpy as np
import phe
from heu import numpy as heu_numpy
from heu import phe as heu

import pqrsa
from pqrsa.paillier import PrivateKey

BITS = 2048
SHRINK = int(sys.argv[1])
ROWS, COLUMNS = max(1000 // SHRINK, 8), max(100 // SHRINK, 2)
# The peers' times grow with the rows and the columns, so the slow ones get a part of the work.
PEER_ROWS, PEER_COLUMNS = min(ROWS, 200), min(COLUMNS, 10)
HEU_SCHEMES = ["ZPaillier", "FPaillier", "IPCL", "ICPaillier", "DJ"]


def timed(work, runs=3):
    times = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def require(right):
    if not right:
        sys.exit("a result is wrong")


def our_paillier(vector, matrix):
    key = PrivateKey.generate(BITS)
    key.public_key.encrypt(0)
    encrypting, encrypted = timed(lambda: key.public_key.encrypt(vector))
    decrypting, plain = timed(lambda: key.decrypt(encrypted))
    multiplying, product = timed(lambda: encrypted @ matrix)
    require((plain == vector).all() and (key.decrypt(product) == vector.astype(object) @ matrix).all())
    return {"encrypt": encrypting / ROWS, "decrypt": decrypting / ROWS, "matrix": multiplying}


def heu_paillier(scheme, vector, matrix):
    kit, part = heu_numpy.setup(scheme, BITS), vector[:PEER_ROWS]
    encrypting, encrypted = timed(lambda: kit.encryptor().encrypt(kit.array(part)))
    decrypting, plain = timed(lambda: kit.decryptor().decrypt(encrypted).to_numpy())
    require((plain == part).all())
    times = {"encrypt": encrypting / PEER_ROWS, "decrypt": decrypting / PEER_ROWS}
    corner = matrix[:PEER_ROWS, :PEER_COLUMNS]
    try:
        multiplying, _ = timed(lambda: kit.evaluator().matmul(encrypted, kit.array(corner)), 1)
    except RuntimeError:  # IPCL has no matrix product.
        return times
    return times | {"matrix": multiplying * matrix.size / corner.size}


def python_paillier(vector, matrix):
    public, private = phe.generate_paillier_keypair(n_length=BITS)
    part, corner = vector[:PEER_ROWS].tolist(), matrix[:PEER_ROWS, :PEER_COLUMNS].astype(object)
    encrypting, encrypted = timed(lambda: [public.encrypt(x) for x in part], 1)
    decrypting, plain = timed(lambda: [private.decrypt(x) for x in encrypted], 1)
    multiplying, _ = timed(lambda: np.array(encrypted) @ corner, 1)
    require(plain == part)
    return {
        "encrypt": encrypting / PEER_ROWS,
        "decrypt": decrypting / PEER_ROWS,
        "matrix": multiplying * matrix.size / corner.size,
    }


def powers():
    draw = random.Random(1)
    rows = [[draw.getrandbits(BITS) | 1 << BITS - 1 | 1 for _ in range(3)] for _ in range(ROWS)]
    ours, results = timed(lambda: pqrsa.powmod(*zip(*rows)))
    theirs, expected = timed(lambda: [int(gmpy2.powmod(*row)) for row in rows])
    ours_alone, lone = timed(lambda: [pqrsa.powmod(*row)[0] for row in rows[:PEER_ROWS]])
    theirs_alone, _ = timed(lambda: [int(gmpy2.powmod_sec(*row)) for row in rows[:PEER_ROWS]])
    require(results == expected and lone == expected[:PEER_ROWS])
    return (
        {"powmod": ours / ROWS, "lone": ours_alone / PEER_ROWS},
        {"powmod": theirs / ROWS, "lone": theirs_alone / PEER_ROWS},
    )


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    pqrsa.configure(backend="cpu", threads=1)
    numbers = np.random.default_rng(1)
    work = numbers.integers(-(2**31), 2**31, ROWS), numbers.integers(-(2**31), 2**31, (ROWS, COLUMNS))
    our_powers, their_powers = powers()
    times = {"pqrsa": our_paillier(*work) | our_powers, "gmpy2": their_powers, "phe": python_paillier(*work)}
    for name in HEU_SCHEMES:
        if hasattr(heu.SchemaType, name):
            times[f"HEU {name}"] = heu_paillier(getattr(heu.SchemaType, name), *work)
    print(json.dumps(times))


main()

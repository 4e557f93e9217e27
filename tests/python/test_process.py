"""How calls live with threads, signals and forks, and what the package holds."""

import ast
import inspect
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pqrsa
from pqrsa import _native

ROOT = Path(__file__).resolve().parents[2]
# Each would take hours, or at least many times the test's patience.
ENDLESS = [
    "pqrsa.primes(8192, 100_000)",
    "pqrsa.powmod([3] * 50_000, (1 << 16_000) - 1, (1 << 16_000) + 1)",
    "pqrsa.is_prime([2**11213 - 1] * 50_000)",
    "pqrsa.powmod(3, 2**500_000 - 1, 2**500_000 + 1)",
    "pqrsa.is_prime(2**756839 - 1)",
    "pqrsa.pq.generate_key('k', '32MiB')",
    "pqrsa.paillier.PrivateKey.generate(4096, fixed_base=False).public_key.encrypt(range(200_000))",
]


@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_stops_a_call_and_the_engine_goes_on(call):
    # The timer's thread can send the signal only if the call has let go of the GIL.
    program = f"""
import os, signal, threading, pqrsa, pqrsa.paillier
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {call}
except KeyboardInterrupt:
    print(pqrsa.powmod(2, 10, 1001))
"""
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60).stdout == b"[23]\n"
    )


def test_python_exits_while_a_daemon_thread_computes():
    program = """
import threading, time, pqrsa
threading.Thread(target=lambda: [pqrsa.primes(1024, 20) for _ in iter(int, 1)], daemon=True).start()
time.sleep(0.3)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_progress_can_stop_a_call():
    def report(progress):
        assert progress.done <= progress.total
        raise InterruptedError

    with pytest.raises(InterruptedError):
        pqrsa.primes(4096, 100_000, progress=report)


def test_threads_share_the_engine(key, encrypt):
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: key.decrypt(encrypt(range(n)).sum()).item(), range(20))
    assert list(sums) == [n * (n - 1) // 2 for n in range(20)]


def double(encrypted):
    return encrypted * 2, pqrsa.multiply(1 << 900_000, 3 << 900_000) >> 1_800_000


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_even_while_a_call_runs(key, encrypt, method):
    encrypted = encrypt([[1, 2], [3, 4]])
    busy = threading.Thread(target=pqrsa.primes, args=(2048, 30))
    rows = list(encrypted)
    busy.start()
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.map_async(double, rows).get(60)
    busy.join()
    assert [(key.decrypt(row).tolist(), three) for row, three in results] == [([2, 4], 3), ([6, 8], 3)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_uses_the_arrays_that_it_inherits(key, encrypt):
    encrypted = encrypt(range(100))
    if (child := os.fork()) == 0:
        try:
            signal.alarm(60)
            os._exit(int(key.decrypt((encrypted + encrypt(1)).sum()) != 5050))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_configure():
    with pytest.raises(ValueError):
        pqrsa.configure(memory="lots")
    try:
        pqrsa.configure(backend="cpu", threads=1, memory="8MiB")
        assert (pqrsa.backend(), pqrsa.powmod(2, 5, 7)) == ("cpu", [4])
    finally:
        pqrsa.configure()


def test_the_stubs_name_what_the_module_has():
    stubs = ast.parse(Path(pqrsa.__file__).with_name("_native.pyi").read_text())
    for stub in stubs.body:
        if isinstance(stub, ast.ClassDef) and stub.name != "Failure":
            names = {method.name for method in stub.body} - {"__init__"}
            assert names == {name for name in vars(getattr(_native, stub.name)) if name[0] != "_"}


def test_everything_public_has_a_docstring():
    for module in (pqrsa, pqrsa.pq, pqrsa.rsa, pqrsa.dsa, pqrsa.paillier):
        for each in (getattr(module, name) for name in module.__all__):
            members = vars(each).items() if inspect.isclass(each) else ()
            assert all(inspect.getdoc(x) for x in (each, *(x for name, x in members if name[0] != "_"))), each


@pytest.mark.skipif(
    not Path(pqrsa.__path__[0] + ".libs").exists(), reason="this is no wheel of scripts/wheel"
)
def test_the_wheel_needs_only_the_systems_own_libraries():
    package = Path(pqrsa.__path__[0])
    for program in (package / "pqrsa-command", _native.__file__):
        found = re.findall(r"=> (\S+)", subprocess.check_output(["ldd", program], text=True))
        outside = {
            Path(path).name.split(".")[0] for path in found if not path.startswith(str(package.parent))
        }
        assert outside <= {"libc", "libm", "libstdc++", "libgcc_s", "libdl", "libpthread", "librt"}
    licences = {path.name for path in package.parent.glob("pqrsa-*.dist-info/licenses/*")}
    assert {"libgmp10", "LGPL-3", "nanobind"} <= licences


def test_the_example():
    subprocess.run([sys.executable, ROOT / "examples/python/logistic_regression.py"], check=True)


def test_the_manual():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert blocks
    subprocess.run([sys.executable, "-c", "".join(blocks)], check=True)

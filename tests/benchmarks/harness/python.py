"""The Python package beside its peers. PQRSA_PEER_PYTHON names an interpreter with pqrsa, sf-heu, phe and gmpy2."""

import json
import os
import sys
from collections.abc import Iterator

from .process import Usage, output_of
from .report import Result, speedup
from .workbench import ROOT, Case, Workbench

# The work, and for each peer the least ratio that is wanted.
WORK: dict[str, tuple[str, dict[str, float | None]]] = {
    "encrypt": ("Paillier encryption of each of 1000 integers", {"HEU": 2, "phe": None}),
    "decrypt": ("their decryption", {"HEU": 5, "phe": None}),
    "matrix": ("their product with a 1000 x 100 matrix of 32-bit integers", {"HEU": 2, "phe": None}),
    "powmod": ("`powmod` of each of 1000 numbers", {"gmpy2": 2.5}),
    "lone": ("`powmod` of one number, where the peer has `powmod_sec`", {"gmpy2": 1 / 1.5}),
}


def beside_peers(bench: Workbench) -> Iterator[Result]:
    python = os.environ.get("PQRSA_PEER_PYTHON") or sys.executable
    output = output_of([python, "-B", str(ROOT / "tests/benchmarks/python_peers.py"), str(bench.shrink)])
    times: dict[str, dict[str, float]] = json.loads(output.splitlines()[-1])
    for work, (description, peers) in WORK.items():
        ours = Usage(
            cpu_seconds=times["pqrsa"][work], elapsed_seconds=0, peak_memory_bytes=0, peak_scratch_bytes=0
        )
        for peer, floor in peers.items():
            best, name = min((row[work], name) for name, row in times.items() if peer in name and work in row)
            yield speedup(f"python-{work}-{peer}", f"{description}, against {name}", ours, best, floor)


CASES: dict[str, Case] = {"python-peers": beside_peers}

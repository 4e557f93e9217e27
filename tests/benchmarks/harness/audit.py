"""`rsa audit` on 2048-bit moduli in hex, with planted pairs that share a prime."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from .inputs import MIB
from .process import Usage, measure
from .report import Result, duration, peak_memory, size_text, speedup
from .workbench import Case, Word, Workbench, require

BITS = 2048
PAIRS = 50
FACTORED = 1


def primes(bench: Workbench, bits: int, count: int) -> Iterator[int]:
    path = bench.files / f"primes-{bits}"
    words: list[Word] = ["primes", "--bits", bits, "--count", count, "--seed-file", bench.seed_file()]
    bench.run(*words, "--format", "raw", "-o", path, "--force")
    with path.open("rb") as file:
        while record := file.read(bits // 8):
            yield int.from_bytes(record, "little")


def write_moduli(bench: Workbench, count: int, records: Path | None = None) -> tuple[Path, set[int]]:
    """Returns the file and the lines of the planted keys.

    Real keys would take hours to make, so the others are powers of distinct 64-bit primes. No step of an audit
    is faster for that.
    """
    large = list(primes(bench, BITS // 2, 3 * PAIRS))
    weak = [large[i // 2] * large[PAIRS + i] for i in range(min(2 * PAIRS, count // 2 * 2))]
    planted = {1 + i * count // len(weak): modulus for i, modulus in enumerate(weak)}
    path = bench.files / "moduli.txt"
    with path.open("w") as text, (records or Path("/dev/null")).open("wb") as raw:
        for line, prime in enumerate(primes(bench, 64, count), 1):
            modulus = planted.get(line) or prime ** (BITS // 64)
            text.write(f"{modulus:x}\n")
            raw.write(modulus.to_bytes(BITS // 8, "little"))
    return path, set(planted)


def audit(bench: Workbench, moduli: Path, planted: set[int], *options: Word) -> Usage:
    report, scratch = bench.files / "report", bench.files / "scratch"
    scratch.mkdir(exist_ok=True)
    words: list[Word] = ["rsa", "audit", moduli, "--json", "-o", report, "--force", "--scratch", scratch]
    usage = measure(bench.command(*words, *options), scratch, None, FACTORED)
    findings = [json.loads(line) for line in report.read_text().splitlines()]
    require(
        {finding["line"] for finding in findings} == planted, "other keys than the planted ones are reported"
    )
    return usage


def beside_fastgcd(bench: Workbench) -> Iterator[Result]:
    count, records = bench.scaled(1 << 17), bench.files / "records"
    moduli, planted = write_moduli(bench, count, records)
    usage = audit(bench, moduli, planted, "--threads", 1)
    theirs = bench.time_baseline("gcd", BITS, records)
    require(theirs["sharing"] == len(planted), "the baseline finds other keys")
    description = f"`rsa audit` of {count} moduli of {BITS} bits, against the method of fastgcd"
    yield speedup("audit-fastgcd", description, usage, theirs["seconds"], 6)


def millions(bench: Workbench) -> Iterator[Result]:
    large, budget = bench.scaled(4_000_000, 20), bench.scaled(512 * MIB, 2 * MIB)
    bench.require_disk(40 * large * BITS // 8)
    usages = []
    for count in (large // 10, large):
        usage = audit(bench, *write_moduli(bench, count), "--memory", budget)
        case = f"`rsa audit` of {count} moduli, `--memory` {size_text(budget)}, all threads: elapsed"
        yield duration(f"audit-millions-{count}", case, usage, usage.elapsed_seconds)
        usages.append(usage)
    yield peak_memory("audit-millions-memory", "its peak memory", usage, budget / MIB + 64)
    yield Result("audit-millions-disk", "its working space", usage, usage.peak_scratch_bytes / MIB, "MiB")
    growth = 10 * (math.log(large * BITS) / math.log(large // 10 * BITS)) ** 2
    case = f"its CPU time over that of the tenth, where n log^2 n gives {growth:.1f}x"
    yield Result("audit-millions-growth", case, usage, usage.cpu_seconds / usages[0].cpu_seconds)


CASES: dict[str, Case] = {"audit-fastgcd": beside_fastgcd}
LARGE_CASES: dict[str, Case] = {"audit-millions": millions}

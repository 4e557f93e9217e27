"""DSA beside libcrypto, and Lenstra's nonces beside the methods of his section 4."""

import json
from collections.abc import Iterator

from .process import BenchmarkError, Usage, measure, output_of
from .report import Result, speedup
from .workbench import Case, Word, Workbench

# The bits of q, b and m; then his milliseconds for his method, Lehmer's inversion and the power k^(q-2).
SECTION_4 = [
    (160, 2, 5, 0.8, 1.0, 11.7),
    (160, 5, 15, 2.3, 1.0, 11.7),
    (512, 6, 16, 7.0, 4.0, 210.0),
]
ROUNDS = 5


def baseline_command(bench: Workbench, *words: Word) -> list[str]:
    program = bench.pqrsa.with_name("dsa-baseline")
    if not program.is_file():
        raise BenchmarkError(f"{program} is missing; build the target dsa-baseline")
    return [str(program), *map(str, words)]


def baseline_times(bench: Workbench, runs: int, *words: Word) -> dict[str, float]:
    """The least of each of the times that it prints."""
    times = [json.loads(output_of(baseline_command(bench, *words))) for _ in range(runs)]
    return {name: min(run[name] for run in times) for name in times[0]}


def signatures(bench: Workbench) -> Iterator[Result]:
    count = bench.scaled(4000)
    bench.run("dsa", "keygen", "--seed-file", bench.seed_file(), "-o", bench.files / "keys")
    key, messages, out = (bench.files / name for name in ("keys/key-000001.pem", "messages", "signatures"))
    messages.write_text("".join(f"message {i}\n" for i in range(count)))
    sign: list[Word] = ["dsa", "sign", "--key", key, "--lines", "text", messages, "-o", out, "--force"]
    verify: list[Word] = ["dsa", "verify", "--key", key, "--lines", "text", messages, "--signature", out]

    def best(runs: list[Usage]) -> Usage:
        return min(runs, key=lambda run: run.cpu_seconds)

    # The two sides take turns, so that both see the same spells of a busy machine.
    uniform, theirs = [], []
    for _ in range(ROUNDS if bench.shrink == 1 else 1):
        theirs.append(baseline_times(bench, 1, "openssl", key, count // 2))
        uniform.append(bench.time_once(*sign))
    signing, verifying = (count * min(run[name] for run in theirs) for name in ("sign", "verify"))
    # Verifying fails unless every signature is right.
    checks = [bench.time_once(*verify)]
    lenstra = [bench.time_once(*sign, "--nonces", "lenstra", "--experimental") for _ in range(2)]
    checks.append(bench.time_once(*verify))
    yield speedup(
        "dsa-sign", f"`dsa sign`, {count} lines, 2048/256, against libcrypto", best(uniform), signing, 2
    )
    yield speedup("dsa-sign-lenstra", "the same with `--nonces lenstra`", best(lenstra), signing, None)
    yield speedup("dsa-verify", "`dsa verify` of those, against libcrypto", best(checks), verifying, 2)


def inverses(bench: Workbench) -> Iterator[Result]:
    for bits, least_each, factors, his, lehmer, power in SECTION_4:
        words: list[Word] = ["inverses", bits, least_each, factors, bench.scaled(3_200_000 // bits)]
        usage: Usage = measure(baseline_command(bench, *words), bench.files, None)
        times = baseline_times(bench, 3, *words)
        for method, against in [
            ("lehmer", f"Lehmer's inversion (his: {lehmer / his:.2f}x)"),
            ("power", f"k^(q-2) (his: {power / his:.2f}x)"),
            ("batched", "batched inversion"),
        ]:
            description = f"Lenstra's pair, {bits} bits, b = {least_each}, m = {factors}, against {against}"
            name = f"dsa-inverses-{bits}-{factors}-{method}"
            yield speedup(name, description, usage, times[method], None, times["lenstra"])


CASES: dict[str, Case] = {"dsa-sign": signatures, "dsa-inverses": inverses}

"""Times whole pqrsa commands beside plain GMP, and checks their outputs.

Prints a Markdown table. Set PQRSA_SIMD to choose a SIMD level. The exit status is 1 if a
case failed or gave a wrong output; a missed target shows only in the table.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import (
    audit,
    cluster,
    data_path,
    dsa,
    gf2,
    page,
    paillier,
    plots,
    python,
    report,
    rsa,
    samplers,
    scale,
    sizes,
    slurm,
    speed,
)
from .process import BenchmarkError
from .report import Result, Setting
from .workbench import ROOT, Case, Workbench

# The groups of cases that run unless --only names others.
DEFAULT_TABLES = {
    "speed": speed.CASES,
    "size": sizes.CASES,
    "cluster": cluster.CASES,
    "traffic": data_path.CASES,
    "samplers": samplers.CASES,
    "rsa": rsa.CASES,
    "audit": audit.CASES,
    "paillier": paillier.CASES,
    "dsa": dsa.CASES,
    "gf2": gf2.CASES,
}
TABLES = DEFAULT_TABLES | {
    "scale": scale.CASES,
    "audit-large": audit.LARGE_CASES,
    "python": python.CASES,
    "slurm-key": slurm.KEY_CASES,
    "slurm-product": slurm.PRODUCT_CASES,
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description=__doc__,
        epilog=" ".join(f"Table {table}: {', '.join(cases)}." for table, cases in TABLES.items()),
    )
    add = parser.add_argument
    add(
        "--build",
        type=Path,
        default=ROOT / "build",
        metavar="DIR",
        help="default: build",
    )
    add(
        "--baseline",
        metavar="PROGRAM",
        help="replaces gmp-baseline's primes, mul, product, rsa and gcd; it must report CPU seconds",
    )
    add(
        "--dir",
        type=Path,
        help="for its files, and keys that it keeps (default: BUILD/benchmark)",
    )
    add(
        "--only",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="tables, cases, or their first words (default: all but scale, audit-large, python and slurm)",
    )
    add("--write", action="store_true", help="refresh the rows and the plot that docs/performance.md has")
    add("--processor", metavar="NAME", help="what --write calls this processor (default: its own name)")
    add(
        "--shrink",
        type=int,
        default=1,
        metavar="N",
        help="a trial, with sizes divided by N",
    )
    add("--json", action="store_true", help="print JSON")
    return parser


def choose_cases(options: argparse.Namespace) -> dict[str, Case]:
    chosen = {}
    for wanted in options.only or DEFAULT_TABLES:
        named = TABLES.get(wanted) or {
            name: case
            for cases in TABLES.values()
            for name, case in cases.items()
            if f"{name}-".startswith(f"{wanted}-")
        }
        if not named:
            raise BenchmarkError(f"--only takes the tables and cases that --help lists, not '{wanted}'")
        chosen.update(named)
    return chosen


def find_programs(options: argparse.Namespace) -> tuple[Path, Path, Path]:
    """pqrsa, gmp-baseline, and the baseline that was asked for."""
    pqrsa, gmp_baseline = (options.build.resolve() / "bin" / name for name in ("pqrsa", "gmp-baseline"))
    for program in (pqrsa, gmp_baseline):
        if not program.is_file():
            raise BenchmarkError(
                f"{program} is missing; build it with\n"
                f"  cmake -S {ROOT} -B {options.build}\n"
                f"  cmake --build {options.build} --target benchmarks"
            )
    if options.baseline is None:
        return pqrsa, gmp_baseline, gmp_baseline
    baseline = shutil.which(options.baseline) or shutil.which(f"./{options.baseline}")
    if baseline is None:
        raise BenchmarkError(f"--baseline {options.baseline} is not a program")
    return pqrsa, gmp_baseline, Path(baseline).absolute()


def warm_up(bench: Workbench) -> Setting:
    """Lets pqrsa take the timings that it remembers, so that no case pays for them."""
    facts = json.loads(bench.run("bench", "--only", "primes", "powers", "--quick", "--json", "--threads", 1))
    return Setting(
        facts["version"],
        facts["device"],
        facts["simd"],
        bench.baseline.name,
        bench.shrink,
    )


def run_cases(bench: Workbench, cases: dict[str, Case], failures: dict[str, str]) -> Iterator[Result]:
    """A case that fails is noted, and does not stop the others."""
    for name, case in cases.items():
        bench.files.mkdir()
        try:
            yield from case(bench)
        except (BenchmarkError, OSError, json.JSONDecodeError) as error:
            failures[name] = str(error)
            print(f"benchmark: {name}: {error}", file=sys.stderr)
        finally:
            shutil.rmtree(bench.files)


def run(options: argparse.Namespace) -> bool:
    """Returns whether every case ran, and gave the right output."""
    if options.shrink < 1:
        raise BenchmarkError("--shrink is at least 1")
    cases = choose_cases(options)
    if options.write and (options.shrink != 1 or options.json):
        raise BenchmarkError("--write takes no --shrink and no --json")
    if options.write and cases.keys() >= sizes.CASES.keys() and shutil.which("gnuplot") is None:
        raise BenchmarkError("--write needs gnuplot to plot the table 'size'")
    programs = find_programs(options)
    folder = (options.dir or options.build / "benchmark").resolve()
    keys = folder / "keys"
    keys.mkdir(parents=True, exist_ok=True)
    failures: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="run-", dir=folder) as temporary:
        # Timings from another day, and another load, must not steer this run.
        os.environ["XDG_CACHE_HOME"] = temporary
        bench = Workbench(*programs, keys, Path(temporary) / "files", options.shrink)
        setting = warm_up(bench)
        if options.json:
            print(report.as_json(setting, list(run_cases(bench, cases, failures)), failures))
            return not failures
        print(report.heading(setting), flush=True)
        machine = f"{options.processor or setting.processor}, {setting.simd}"
        figures = {}
        for name, case in cases.items():
            results = []
            for result in run_cases(bench, {name: case}, failures):
                print(report.row(result, setting), flush=True)
                results.append(result)
            if options.write and name not in failures:
                for result in results:
                    page.write(result, machine)
                    figures[result.name] = result.value
        plots.draw_sizes(figures, machine)
    return not failures


def main() -> int:
    try:
        return 0 if run(make_parser().parse_args()) else 1
    except (BenchmarkError, OSError) as error:
        print(f"benchmark: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


sys.exit(main())

"""The plot of docs/performance.md, drawn by gnuplot."""

import subprocess

from .page import PAGE
from .process import failure
from .report import size_text
from .sizes import CURVE_BITS, CURVE_SIZES

OPERATIONS = ("keygen", "decrypt", "encrypt")


def draw_sizes(figures: dict[str, float], machine: str) -> None:
    """Redraws time against key size, if `figures`, by the results' names, has every point of it."""
    rows = []
    for size in CURVE_SIZES:
        times = [figures.get(f"size-{CURVE_BITS}-{size}-{operation}") for operation in OPERATIONS]
        if None in times:
            return
        rows.append(f'{size} "{size_text(size)}" ' + " ".join(map(str, times)))
    curves = ", ".join(
        f'$data using 1:{column}:xtic(2) with linespoints linewidth 2 pointtype 7 title "{operation}"'
        for column, operation in enumerate(OPERATIONS, 3)
    )
    script = [
        "$data << END",
        *rows,
        "END",
        'set terminal svg size 720,440 noenhanced background "white" font "sans-serif,12"',
        f'set logscale xy; set grid; set key top left; set ylabel "CPU seconds, one thread ({machine})"',
        f'set xlabel "Key size, with {CURVE_BITS}-bit primes"; set rmargin 5; plot {curves}\n',
    ]
    done = subprocess.run(["gnuplot"], input="\n".join(script), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise failure(["gnuplot"], done.returncode, done.stderr)
    PAGE.with_name("time-by-size.svg").write_text(done.stdout)

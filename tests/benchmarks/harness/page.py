"""Refreshes the figures of docs/performance.md.

The page chooses its rows and columns. A row whose first cell starts with `<!-- name -->` shows the result
of that name: the first cell is the page's own text, and the table's header says what the others hold.
"""

import re

from .report import Result, figure_text, time_text
from .workbench import ROOT

PAGE = ROOT / "docs" / "performance.md"


def write(result: Result, machine: str) -> None:
    """Rewrites the result's row, if the page has one."""
    figure = figure_text(result.value, result.unit, ".2f")
    cells = {
        "Time": time_text(result.seconds),
        "Reference": time_text(result.reference_seconds),
        "Speed-up": figure,
        "Result": figure,
        "Measured on": machine,
    }
    lines = PAGE.read_text().splitlines()
    columns: list[str] = []
    for number, line in enumerate(lines):
        if line.startswith("| ---"):
            columns = re.findall(r"\| ([^|]+) ", lines[number - 1])[1:]
        elif line.startswith(f"| <!-- {result.name} -->"):
            lines[number] = " | ".join([line.split(" | ")[0], *(cells[column] for column in columns)]) + " |"
    PAGE.write_text("\n".join(lines) + "\n")

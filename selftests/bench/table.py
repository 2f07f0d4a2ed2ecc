# SPDX-License-Identifier: GPL-2.0
"""Results are printed as Markdown, ready for the manual."""

from dataclasses import dataclass
from statistics import geometric_mean

Figures = dict[str, float]


def print_table(title: str, rows: list[list[str]]) -> None:
    """The first row is the heading, and the first column holds names."""
    widths = [max(len(cell) for cell in column) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for name, *cells in [rows[0], rule, *rows[1:]]:
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:]))
        print("|", " | ".join([name.ljust(widths[0]), *figures]), "|", flush=True)


def tabulate(title: str, rows: dict[str, Figures], digits: int) -> Figures:
    """Prints a row for each program. Returns the geometric means."""
    means = {column: geometric_mean(row[column] for row in rows.values())
             for column in next(iter(rows.values()))}
    print_table(title, [["Program", *means], *(
        [name, *(f"{figure:,.{digits}f}" for figure in row.values())]
        for name, row in {**rows, "Geometric mean": means}.items())])
    return means


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


@dataclass(frozen=True)
class Target:
    """A figure with no bound is there to judge its neighbour by."""
    measure: str
    figure: float
    at_least: float | None = None
    at_most: float | None = None

    def row(self) -> list[str]:
        bound = ["", ""]
        if self.at_least is not None:
            bound = [f"at least {self.at_least}", verdict(self.figure >= self.at_least)]
        elif self.at_most is not None:
            bound = [f"at most {self.at_most}", verdict(self.figure <= self.at_most)]
        figure = f"{self.figure:,.0f}" if self.figure >= 100 else f"{self.figure:.3g}"
        return [self.measure, figure, *bound]


def print_targets(title: str, targets: list[Target]) -> None:
    print_table(title, [["Measure", "Figure", "Target", "Verdict"],
                        *(target.row() for target in targets)])

# SPDX-License-Identifier: GPL-2.0
"""Results are printed as Markdown, ready for the manual."""


def print_table(title: str, rows: list[list[str]]) -> None:
    """The first row is the heading, and the first column holds names."""
    widths = [max(len(cell) for cell in column) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for name, *cells in [rows[0], rule, *rows[1:]]:
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:]))
        print("|", " | ".join([name.ljust(widths[0]), *figures]), "|", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"

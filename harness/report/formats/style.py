"""Assigns each solver a colour, dash pattern and marker, which the page and the figures share."""

from typing import NamedTuple

from harness.report.analysis import grouping
from harness.storage.reader import Results

# The colour-blind-safe palettes of Okabe and Ito (without yellow), then of Paul Tol.
COLOURS = [
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000", "#56B4E9"),
    *("#882255", "#999933", "#332288", "#777777", "#44AA99"),
]
DASHES = ["solid", "dash", "dot"]
MARKERS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x"]


class SolverStyle(NamedTuple):
    colour: str
    dash: str
    marker: str


def assign_solver_styles(results: Results) -> dict[str, SolverStyle]:
    return {
        solver: SolverStyle(COLOURS[k % len(COLOURS)], DASHES[k // 6 % len(DASHES)], MARKERS[k % len(MARKERS)])
        for k, solver in enumerate(grouping.sort_solvers(results))
    }

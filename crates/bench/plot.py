"""Draws the plot in docs/performance.md: `ozyd bench --json | python plot.py performance.png`."""

import json
import sys

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

FIGURES = json.load(sys.stdin)


def draw(axes: Axes, section: str, series: dict[str, str], title: str, unit: str) -> None:
    """One line for each value in `series`, under its label, against the section's cases."""
    rows = [figure for figure in FIGURES if figure["section"] == section and figure["values"]]
    for name, label in series.items():
        values = [value["value"] for row in rows for value in row["values"] if value["name"] == name]
        axes.semilogy([row["case"] for row in rows], values, "o-", label=label)
    axes.set(title=title, ylabel=unit)
    axes.tick_params(axis="x", labelrotation=30, labelsize=8)
    axes.grid(alpha=0.3, which="both")
    axes.legend()


figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
draw(left, "crossover", {"cpu": "one core", "gpu": "GPU"}, "Speed, by input rate and chains", "× real time")
routes = {"copy": "copied", "mapped": "mapped", "resident": "resident kernel"}
draw(right, "routes", routes, "From host memory through a kernel and back", "µs, p50")
figure.savefig(sys.argv[1], dpi=90)

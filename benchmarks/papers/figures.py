"""The two kinds of plot, drawn from a table of means."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.papers.protocol import ALONE, OURS, THEIRS

DPI = 110
#: Importing NetworKit restyles every plot in the process.
plain_style = style.context("default")


@plain_style
def curves(
    path: Path,
    title: str,
    table: pd.DataFrame,
    x: str,
    scores: Sequence[str],
    panels: Sequence[str],
) -> None:
    """Plot each score against `x`, with a colour for each model and a line for each start."""
    groups = table.groupby(list(panels), sort=False)
    size = 3.6 * len(groups) + 4.5, 3.2 * len(scores) + 0.6
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(scores), len(groups), squeeze=False, sharex="col")
    colours = {model: f"C{number}" for number, model in enumerate(table["model"].unique())}
    for axes, score in zip(grid, scores, strict=True):
        for ax, (names, panel) in zip(axes, groups, strict=True):
            for model, rows in panel.groupby("model", sort=False):
                for start, line in (THEIRS, "o-"), (OURS, "--"):
                    values, label = rows[f"{score}, {start}"], f"{model}, {start}"
                    ax.plot(rows[x], values, line, color=colours[model], markersize=3, label=label)
            ax.plot(rows[x], rows[f"{score}, {ALONE}"], "k:", label=f"default {ALONE}")
            ax.set(title=", ".join(names), xlabel=x, ylabel=score)
            ax.grid(alpha=0.3)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center")
    figure.suptitle(title)
    figure.savefig(path, dpi=DPI)


@plain_style
def heat_maps(
    path: Path, title: str, table: pd.DataFrame, score: str, y: list[str], x: str, panels: list[str]
) -> None:
    """Show a score by `y` and `x`: from the papers' start above, and from ours below.

    Without `panels` the two stand side by side. A last row gives our start alone, unless it would
    need more than one number for each column.
    """
    groups = list(table.groupby(panels, sort=False)) if panels else [((), table)]
    shape = (2, len(groups)) if panels else (1, 2)
    width = 0.55 * table[x].nunique() + (1.2 if panels else 2.6)
    height = 0.27 * len(table[y].drop_duplicates()) + 1.6
    figure = Figure(figsize=(width * shape[1], height * shape[0] + 0.4), layout="constrained")
    grid = figure.subplots(*shape, squeeze=False).reshape(2, -1)
    shown = table[[f"{score}, {start}" for start in (THEIRS, OURS, ALONE)]]
    limits = shown.min(axis=None), shown.max(axis=None)
    for axes, start in zip(grid, (THEIRS, OURS), strict=True):
        for ax, (names, panel) in zip(axes, groups, strict=True):
            cells = _cells(panel, f"{score}, {start}", y, x)
            alone = _cells(panel, f"{score}, {ALONE}", y, x)
            if start == OURS and (alone.nunique() == 1).all():
                cells.loc[ALONE] = alone.max()
            _draw_cells(ax, cells.dropna(how="all"), limits)
            ax.set_title("\n".join([*names, start]), fontsize="medium")
            ax.set(xlabel=x, ylabel=", ".join(y))
    figure.suptitle(f"{title}: {score}")
    figure.savefig(path, dpi=DPI)


def _cells(table: pd.DataFrame, column: str, y: list[str], x: str) -> pd.DataFrame:
    rows = table[y].astype(str).agg(", ".join, axis=1)
    cells = table.assign(row=rows).pivot(index="row", columns=x, values=column)
    return cells.loc[rows.unique(), table[x].unique()]


def _draw_cells(ax: Axes, cells: pd.DataFrame, limits: tuple[float, float]) -> None:
    ax.imshow(cells, cmap="viridis", vmin=limits[0], vmax=limits[1], aspect="auto")
    for (row, column), value in np.ndenumerate(cells.to_numpy()):
        if np.isfinite(value):
            colour = "black" if value > np.mean(limits) else "white"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size=8)
    ax.set_xticks(range(cells.shape[1]), cells.columns, rotation=35, ha="right", size=8)
    ax.set_yticks(range(len(cells)), cells.index, size=8)

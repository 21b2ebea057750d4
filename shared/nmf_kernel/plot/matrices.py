"""The adjacency and the membership matrix as images, with the nodes ordered by community."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.colors import CenteredNorm, ListedColormap, LogNorm, Normalize, PowerNorm
from matplotlib.image import AxesImage
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from scipy import sparse

from nmf_kernel.arrays import Floats, Ints, entry_rows, one_hot, strongest
from nmf_kernel.graph.nodes import display_names
from nmf_kernel.plot.style import (
    AS_TYPED,
    FONT_SIZE,
    SMALLEST_FONT,
    axes_or_new,
    check_fit,
    colors,
    shortened,
    size_in_points,
    spaced,
    title_of,
)
from nmf_kernel.readout.strengths import row_shares, with_values
from nmf_kernel.result import Fit

#: The most cells along a side of an image. Beyond, a cell is the mean over several nodes.
MAX_CELLS = 400
MAX_ROWS = 200
#: The thickness of the strip of community colours, as a share of the axes.
STRIP = 0.02
_EDGES = ListedColormap(colormaps["Greys"](np.linspace(0.12, 1, 256)))


def adjacency(fit: Fit, ax: Axes | None = None) -> Axes:
    """Show the fitted graph's adjacency matrix, ordered by community and then by degree.

    Rows are the sources of a directed graph. Negative weights are red. Beyond 400 nodes, a cell
    is the mean weight of the pairs in it.

    Parameters
    ----------
    fit : Fit
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> import numpy as np, nmf_kernel
    >>> from matplotlib.figure import Figure
    >>> fit = nmf_kernel.fit(np.kron(np.ones((3, 3)), np.eye(2)), seed=0)
    >>> adjacency(fit, Figure().subplots()).images[0].get_array().filled(0)[0].tolist()
    [0.0, 1.0, 1.0, 0.0, 0.0, 0.0]
    """
    graph, n = check_fit(fit).graph, fit.graph.n
    ax = axes_or_new(ax, 7.5, 6.8)
    if not n:
        return ax
    order = np.lexsort((-graph.degrees, fit.labels))
    means = _averaging(order, MAX_CELLS)
    cells = (means @ graph.directed_adjacency @ means.T).toarray() * graph.scale
    sizes = np.abs(cells[cells != 0]) if cells.any() else np.ones(1)
    low, high = sizes.min(), sizes.max()
    norm: Normalize
    if graph.signed:
        limit = 1.2 * np.quantile(sizes, 0.9)  # A few heavy edges must not bleach the rest.
        cmap, norm = colormaps["RdBu"], CenteredNorm(halfrange=limit)
    else:
        cmap, norm = _EDGES, LogNorm(low / (3 if n <= MAX_CELLS else 1.01), high)
    image = ax.imshow(
        np.ma.masked_equal(cells, 0), cmap, norm, extent=(0, n, n, 0), interpolation="nearest"
    )
    if graph.signed or low < high:
        _add_scale(ax, image, "weight" if n <= MAX_CELLS else "mean weight of a pair")
    _outline_blocks(ax, fit)
    _add_strip(ax, fit, order, (0, 1.005, 1, STRIP))
    _add_strip(ax, fit, order, (1.005, 0, STRIP, 1))
    for axis in (ax.xaxis, ax.yaxis):
        _mark_nodes(axis, fit, order, size_in_points(ax).min())
    return ax


def membership(fit: Fit, ax: Axes | None = None) -> Axes:
    """Show `Fit.membership` as a heat map, with a row for each community.

    A community's nodes stand together, those that it shares last. Beyond 400 nodes a column is
    the mean of several, and beyond 200 communities a row is the sum of several.

    Parameters
    ----------
    fit : Fit
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> import numpy as np, nmf_kernel
    >>> from matplotlib.figure import Figure
    >>> fit = nmf_kernel.fit(np.kron(np.ones((3, 3)), np.eye(2)), seed=0)
    >>> membership(fit, Figure().subplots()).images[0].get_array()[0].tolist()
    [1.0, 1.0, 1.0, 0.0, 0.0, 0.0]
    """
    shares, n, k = check_fit(fit).membership, fit.graph.n, fit.k
    ax = axes_or_new(ax, 9, np.clip(2.2 + 0.12 * k, 3.2, 6.5))
    ax.set_ylabel("community", fontsize=FONT_SIZE + 1)
    if not k:
        return ax
    others = with_values(shares, shares.data * (shares.indices != fit.labels[entry_rows(shares)]))
    elsewhere = others.sum(axis=1)
    # Nodes that lean the same way stand together, so that their overlap survives the averaging.
    order = np.lexsort((elsewhere, np.where(elsewhere > 0.1, strongest(others), -1), fit.labels))
    sums = _averaging(np.arange(k), MAX_ROWS).sign()
    image = ax.imshow(
        (sums @ (_averaging(order, MAX_CELLS) @ shares).T).toarray(),
        ListedColormap(np.vstack([np.ones(4), colormaps["Blues"](np.linspace(0.03, 1, 255))])),
        PowerNorm(1 if n <= MAX_CELLS else 0.5, 0, 1),
        aspect="auto",
        extent=(0, n, k, 0),
        interpolation="nearest",
    )
    _add_scale(ax, image, "membership" if n <= MAX_CELLS else "mean membership")
    width, height = size_in_points(ax)
    _add_strip(ax, fit, order, (0, 1 + 2 / height, 1, 7 / height))
    _mark_nodes(ax.xaxis, fit, order, width)
    _mark_communities(ax.yaxis, fit, np.arange(k) + 0.5, k / height)
    return ax


def _averaging(order: Ints, most: int) -> sparse.csr_array:
    """Return the matrix that takes the means of at most `most` runs of rows, in `order`."""
    count = min(len(order), most)
    runs = np.argsort(order) * count // len(order)
    return row_shares(sparse.csr_array(one_hot(runs, count).T))


def _bounds(fit: Fit) -> Floats:
    """Return where each community begins and ends; isolated nodes make up one, the last."""
    return np.append(0.0, np.cumsum(np.bincount(np.minimum(fit.labels, fit.k))))


def _outline_blocks(ax: Axes, fit: Fit) -> None:
    bounds = _bounds(fit)[: fit.k + 1]
    # The outline of a smaller block would hide it.
    large = np.flatnonzero(np.diff(bounds) > 0.015 * fit.graph.n)
    corners = bounds[large[:, None, None] + np.array([(0, 0), (0, 1), (1, 1), (1, 0)])]
    outlines = PolyCollection(
        corners, facecolors="none", edgecolors=colors(fit)[large], linewidths=1.1
    )
    ax.add_collection(outlines, autolim=False)


def _add_strip(ax: Axes, fit: Fit, order: Ints, box: tuple[float, float, float, float]) -> None:
    cells = colors(fit)[fit.labels[order[:: max(len(order) // 2000, 1)]]]
    strip = ax.inset_axes(box)
    image = cells[None] if box[2] > box[3] else cells[:, None]
    strip.imshow(image, aspect="auto", interpolation="nearest")
    strip.set_axis_off()


def _add_scale(ax: Axes, image: AxesImage, title: str) -> None:
    # Inside an inset, the bar takes no room from the caller's other axes.
    extend = "both" if isinstance(image.norm, CenteredNorm) else "neither"
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.05, 0.15, 0.02, 0.7)), extend=extend)
    bar.set_label(title, fontsize=FONT_SIZE + 1)
    bar.ax.tick_params(labelsize=FONT_SIZE)
    if isinstance(image.norm, LogNorm):
        bar.ax.yaxis.set(
            major_locator=LogLocator(subs=(1, 3)),
            major_formatter=StrMethodFormatter("{x:g}"),
            minor_formatter=NullFormatter(),
        )


def _mark_nodes(axis: Axis, fit: Fit, order: Ints, length: float) -> None:
    """Name the nodes along `length` points if they fit, and else the communities."""
    size = min(FONT_SIZE, length / len(order))
    if size < SMALLEST_FONT:
        bounds = _bounds(fit)
        _mark_communities(axis, fit, (bounds[:-1] + bounds[1:]) / 2, len(order) / length)
        axis.set_label_text(f"{len(order):,} nodes, by community", fontsize=FONT_SIZE + 1)
        return
    names = display_names(fit.graph)
    _set_ticks(axis, np.arange(len(order)) + 0.5, [shortened(names[row]) for row in order], size)


def _mark_communities(axis: Axis, fit: Fit, places: Floats, per_point: float) -> None:
    marked = spaced(places, (1.1 if len(places) <= 50 else 2.5) * FONT_SIZE * per_point)
    _set_ticks(axis, places[marked], [title_of(fit, x) for x in marked.tolist()], FONT_SIZE)


def _set_ticks(axis: Axis, places: Floats, texts: list[str], size: float) -> None:
    upright = axis is axis.axes.xaxis and (len(texts) > 12 or max(map(len, texts)) > 2)
    axis.set_ticks(places, texts, fontsize=size, rotation=90 * upright, **AS_TYPED)
    axis.set_tick_params(length=2, pad=1.5)
    axis.grid(False)

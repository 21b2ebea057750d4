"""What the pictures share: colours, titles of communities, and text that stays as typed."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.result import Fit

#: Keywords that keep a ``$`` or a ``_`` in a user's text from being read as mathematics.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
INK, GREY, NEGATIVE = "#222222", "#b5b5b5", "#c9302c"
FONT_SIZE, SMALLEST_FONT = 8, 4.5
MAX_CHARACTERS = 32


def _palette() -> Floats:
    """Nine clear hues, then the same in light, then twenty muted ones; grey is kept for none."""
    paired = np.delete(colormaps["tab20"](np.arange(20))[:, :3], [14, 15], axis=0)
    muted = colormaps["tab20b"](np.arange(20).reshape(5, 4).T.ravel())[:, :3]
    vivid = [to_rgb(color) for color in ("#ffd92f", "#00796b", "#c2185b")]
    # An odd number of colours keeps the cycle from falling in step with rows of tens.
    return np.vstack([paired[::2], paired[1::2], vivid, muted])


PALETTE = _palette()


def colors(fit: Fit) -> Floats:
    """Return the RGB colour of each label; that of an isolated node is grey.

    Examples
    --------
    >>> import numpy as np, nmf_kernel
    >>> fit = nmf_kernel.fit(np.kron(np.eye(2), np.ones((3, 3))), seed=0)
    >>> colors(fit)[fit.labels].shape  # A colour for each node.
    (6, 3)
    """
    labels = np.arange(check_fit(fit).labels.max(initial=-1) + 1)
    return colors_of(np.where(labels < fit.k, labels, -1))


def colors_of(communities: Ints) -> Floats:
    """Return the RGB colour of each community, and grey for -1."""
    return np.where(communities[:, None] < 0, to_rgb(GREY), PALETTE[communities % len(PALETTE)])


def ink_on(color: Floats) -> str:
    """Return the colour of text that can be read on `color`."""
    return INK if color @ (0.299, 0.587, 0.114) > 0.55 else "white"


def check_fit(fit: Any) -> Fit:
    """Return `fit`, unless it is something else, such as a graph or a partition."""
    if not isinstance(fit, Fit):
        raise TypeError(
            f"fit must be what nx_nmf.fit or igraph_nmf.fit returns, got a {type(fit).__name__}."
        )
    return fit


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """Return `ax`, or the axes of a new figure of so many inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="compressed")[1]


def size_in_points(ax: Axes) -> Floats:
    """Return the width and the height of the axes, which decide how much text fits."""
    # The original position is the room that they have, before an aspect narrows it.
    pixels = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size)
    return pixels * 72 / ax.figure.dpi


def shortened(value: Any) -> str:
    """Return a node or a label as text, cut if it would crowd out the picture."""
    text = str(value)
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - 1] + "…"


def title_of(fit: Fit, community: int) -> str:
    """Return a community's number, with its `known` label if it has one."""
    if community >= fit.k:
        return "isolated"
    named = community in fit.names
    return f"{community}: {shortened(fit.names[community])}" if named else str(community)


def spaced(places: Floats, gap: float) -> Ints:
    """Pick from increasing `places`, from the first onward, those at least `gap` apart."""
    picked, at = [], 0
    while at < len(places):
        picked.append(at)
        at = max(at + 1, int(np.searchsorted(places, places[at] + gap)))
    return np.array(picked, int)

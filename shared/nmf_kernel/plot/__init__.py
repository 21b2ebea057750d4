"""Pictures of a fit, on Matplotlib. Each function takes `ax` and returns the axes that it drew on.

A community has the same colour and number in every picture of one fit.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        'Plots need Matplotlib. Install it with: pip install "nx-nmf[plot]"', name="matplotlib"
    )

from nmf_kernel.plot.history import flow, objective
from nmf_kernel.plot.matrices import adjacency, membership
from nmf_kernel.plot.style import colors

__all__ = ["adjacency", "colors", "flow", "membership", "objective"]

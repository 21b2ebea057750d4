"""Recover one of graspologic's block models, then score and plot the result with its tools.

graspologic needs NumPy below 2, so give it an environment of its own:
pip install -e ".[graspologic]"
"""

from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from graspologic.partition import modularity
from graspologic.plot import adjplot
from graspologic.simulations import sbm
from graspologic.utils import remap_labels

import nx_nmf

np.random.seed(0)  # noqa: NPY002 - graspologic draws from the global generator.
A, blocks = sbm([40, 60, 80], 0.03 + 0.25 * np.eye(3), return_labels=True)
G = nx.from_numpy_array(A)

fit = nx_nmf.fit(G, seed=0)
labels = remap_labels(blocks, fit.labels)
print(f"{fit.k} communities; {np.mean(labels == blocks):.0%} of the nodes in their block")
print(f"Modularity by graspologic: {modularity(G, fit.to_dict()):.3f}")
print(nx_nmf.compare(G, truth=blocks, seed=0).round(3).to_string())

adjplot(A, meta=pd.DataFrame({"community": labels}), group="community", plot_type="scattermap")
Path("results").mkdir(exist_ok=True)
plt.savefig("results/graspologic.png")
print("Saved results/graspologic.png")

"""Friends and enemies: negative weights tell apart factions that the friendships leave blurred."""

from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx

import nx_nmf
from nmf_kernel.generators import signed_groups

# Most edges join different factions, and a third of those are friendly all the same.
adjacency, factions = signed_groups(3, 30, degree=12, p_in=0.4, p_plus=0.35, seed=0)
G = nx.from_scipy_sparse_array(adjacency)

# A negative weight selects the method "signed". Louvain can only be given the positive edges.
print(nx_nmf.compare(G, truth=dict(zip(G, factions, strict=True)), seed=0).round(3).to_string())

fit = nx_nmf.fit(G, seed=0)
_, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
nx_nmf.draw(G, fit, left)
nx_nmf.plot.adjacency(fit, right)
Path("results").mkdir(exist_ok=True)
plt.savefig("results/signed.png")
print("Saved results/signed.png")

"""Follow communities through a noisy sequence, and ask how far one snapshot can be trusted."""

from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import nx_nmf
from nmf_kernel.generators import planted_sequence

planted = {2: "merge", 4: "birth", 6: "split", 8: "death"}
matrices, truth = planted_sequence(6, 60, 10, events=planted, drift=0.02, mu=0.5, seed=0)
snapshots = [nx.from_scipy_sparse_array(matrix) for matrix in matrices]
for G in snapshots:
    G.remove_nodes_from(list(nx.isolates(G)))

tracking = nx_nmf.track(snapshots, seed=0)
print(tracking.events_to_pandas().to_string(index=False))


def mean_ami(fits):
    pairs = zip(fits, truth, strict=True)
    return np.mean([nx_nmf.metrics.ami(fit.labels, known[fit.nodes]) for fit, known in pairs])


alone = [nx_nmf.fit(G, seed=0) for G in snapshots]
print(f"\nAMI: {mean_ami(tracking.fits):.2f} tracked, {mean_ami(alone):.2f} each snapshot alone")

print("\nThe least certain nodes of the first snapshot, seen alone:")
print(nx_nmf.stability(snapshots[0], seed=0).to_pandas().nsmallest(3, "confidence").round(2))

nx_nmf.plot.flow(tracking)
Path("results").mkdir(exist_ok=True)
plt.savefig("results/tracking.png")
print("Saved results/tracking.png")

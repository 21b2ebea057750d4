"""Zachary's karate club in igraph: its own result types, its own plots and ours."""

from pathlib import Path

import igraph as ig
import matplotlib.pyplot as plt

import igraph_nmf

g = ig.Graph.Famous("Zachary")
clustering = g.community_nmf(seed=0)
print(clustering, f"\nModularity {clustering.modularity:.3f}\n")
print(igraph_nmf.compare(g, seed=0).round(3).to_string())

fit = igraph_nmf.fit(g, seed=0)
layout = g.layout_kamada_kawai()
_, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
ig.plot(clustering, left, layout=layout, mark_groups=True, vertex_size=15, edge_width=0.7)
igraph_nmf.draw(g, fit, right, pos=layout)

results = Path("results")
results.mkdir(exist_ok=True)
plt.savefig(results / "karate.png")
fit.annotate(g)
g.write_graphml(str(results / "karate.graphml"))
print(f"Saved karate.png and karate.graphml in {results}")

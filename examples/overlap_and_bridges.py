"""Who belongs to several communities of Les Miserables, and who holds them together?"""

from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx

import nx_nmf

G = nx.les_miserables_graph()
fit = nx_nmf.fit(G, seed=0)
nodes = fit.to_pandas()

print("The strongest bridges")
print(nodes.nlargest(5, "bridge_score").round(2), end="\n\n")

# One fit gives many covers. The default asks for evidence; a share keeps weaker ties too.
for rule in (None, 0.1):
    cover = fit.cover(rule)
    shared = [node for node in G if sum(node in community for community in cover) > 1]
    print(f"In several communities by the rule {rule or 'of the method'}: {', '.join(shared)}")

results = Path("results")
results.mkdir(exist_ok=True)
_, (above, below) = plt.subplots(2, figsize=(9, 9), height_ratios=(4, 1), layout="constrained")
nx_nmf.draw(G, fit, above, overlap=0.1)
nx_nmf.plot.membership(fit, below)
plt.savefig(results / "bridges.png")

# In Gephi, colour the nodes by "community" and size them by "bridge_score".
fit.annotate(G)
nx.write_gexf(G, results / "les_miserables.gexf")
print(f"Saved bridges.png and les_miserables.gexf in {results}")

"""What you already know steers a fit: labels of some nodes, or pairs to join or to part."""

import networkx as nx

import nx_nmf

G = nx.karate_club_graph()
club = nx.get_node_attributes(G, "club")

# Member 8 followed the instructor, though most of his ties were to the officer's side.
known = {node: club[node] for node in (0, 8, 33)}
fit = nx_nmf.fit(G, 2, known=known, seed=0)
for label, name in fit.names.items():
    print(f"{name}: {sorted(fit.partition()[label])}")

runs = {
    "nothing known": {},
    "three labels": {"known": known},
    "two pairs": {"must_link": [(0, 8)], "cannot_link": [(0, 33)]},
}
methods = {title: {"method": "auto", **knowledge} for title, knowledge in runs.items()}
table = nx_nmf.compare(G, methods, truth="club", k=2, peers=False, seed=0)
print(table[["modularity", "NMI", "ARI"]].round(3))

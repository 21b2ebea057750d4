"""The two sweeps of Liu's article on signed networks: SG graphs with four groups of 32."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from benchmarks.datasets import Network
from benchmarks.papers import figures
from benchmarks.papers.protocol import Record, Study, Trial
from nmf_kernel.generators import signed_groups
from nmf_kernel.readout.groups import label_groups

#: The article begins at 0.2. Below about 0.25, only the signs mark the groups.
INSIDE = (0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)
NOISE = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
GRID_SHARE = 0.25
MAX_ITER = 200


def sweeps(study: Study) -> None:
    """The share of edges inside groups without noise, and then the shares of wrong signs."""
    records = []
    for p_in, seed in product(INSIDE, study.seeds()):
        records += _fits(seed, p_in=p_in, p_plus=0, p_minus=0)
    table = study.table("signed-inside", records)
    path, title = study.out / "signed-inside.png", "Signed groups without noise"
    figures.curves(path, title, table, "p_in", ["NMI"], ["network"])

    records = []
    for p_minus, p_plus, seed in product(NOISE, NOISE, study.seeds(GRID_SHARE)):
        records += _fits(seed, p_in=0.8, p_plus=p_plus, p_minus=p_minus)
    table = study.table("signed-noise", records)
    path, title = study.out / "signed-noise.png", "Signed groups at p_in = 0.8"
    figures.heat_maps(path, title, table, "NMI", ["p_minus"], "p_plus", ["model"])


def _fits(seed: int, **shares: float) -> Iterator[Record]:
    adjacency, labels = signed_groups(4, 32, degree=16, seed=seed, **shares)
    network = Network("SG", adjacency, list(map(set, label_groups(labels))))
    trial = Trial(network, seed, network.k)
    signed = {"method": "signed", "max_iter": MAX_ITER}
    positive = replace(trial, network=replace(network, adjacency=adjacency.multiply(adjacency > 0)))
    row = {"model": "published snmf of the positive edges"} | shares
    yield from positive.fits(row, method="snmf", published=True, max_iter=MAX_ITER)
    yield from trial.fits({"model": "published signed"} | shares, published=True, **signed)
    yield from trial.fits({"model": "default signed"} | shares, **signed)

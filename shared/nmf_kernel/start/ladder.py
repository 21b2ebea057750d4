"""Partitions from fine to coarse, at resolutions that halve."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.problem import Problem
from nmf_kernel.start.groups import SIZE, VOLUME, Groups, merged, renumbered
from nmf_kernel.start.levels import description_lengths, part_sums
from nmf_kernel.start.moves import move_groups

_COARSEST = 0.125
#: Up to this many links, every level gets the same care.
THOROUGH_ENTRIES = 400_000


class Level(NamedTuple):
    """A partition of the base, the graph of its communities, and each part's description length."""

    resolution: float
    labels: Ints
    groups: Groups
    lengths: Floats


class Ladder:
    """The search for communities among the groups of `base`, in each part on its own."""

    def __init__(
        self, base: Groups, dispersion: Floats, problem: Problem, rng: np.random.Generator
    ) -> None:
        self.base, self.dispersion, self.rng = base, dispersion, rng
        self.workers, self._progress = problem.workers, problem.progress
        self.wholes = part_sums(base)
        volumes = self.wholes[:, VOLUME]
        self._unit_prices = 1 / np.where(volumes > 0, volumes, 1)

    @property
    def finest(self) -> float:
        """A resolution above that of the smallest communities which the evidence can support."""
        return 2.0 ** max(np.ceil(np.log2(np.sqrt(self.wholes[:, SIZE].max()) / 4)), 2)

    def levels(self, finest: float) -> Iterator[Level]:
        """Yield a level for each resolution from `finest` down."""
        labels, groups = np.arange(self.base.n, dtype=np.int32), self.base
        resolution, shortest = finest, np.inf
        while resolution >= _COARSEST:
            before = groups.n
            labels, groups = self.coarsen(labels, groups, resolution)
            lengths = self.lengths(groups)
            # On a large graph, levels well past the best are not worth passes over all edges.
            if groups.n < before and (
                self.base.entries <= THOROUGH_ENTRIES or lengths.sum() < shortest or shortest > 0
            ):
                labels, groups = self.refine(labels, groups, resolution)
                lengths = self.lengths(groups)
            shortest = min(shortest, lengths.sum())
            yield Level(resolution, labels, groups, lengths)
            if groups.entries == 0:
                return
            resolution /= 2

    def lengths(self, groups: Groups) -> Floats:
        """Return each part's description length."""
        return description_lengths(groups, self.wholes, self.dispersion)

    def coarsen(
        self, labels: Ints, groups: Groups, resolution: float | Floats
    ) -> tuple[Ints, Groups]:
        """Merge `groups`, the communities of `labels`, until their number stops falling."""
        while groups.entries:
            self._progress.step("starting")
            unions = np.arange(groups.n, dtype=np.int32)
            prices = resolution * self._unit_prices
            if not move_groups(groups, unions, prices, self.rng, self.workers):
                break
            unions, k = renumbered(unions)
            if k == groups.n:
                break
            labels, groups = unions.take(labels), merged(groups, unions, k, self.workers)
        return labels, groups

    def refine(
        self, labels: Ints, groups: Groups, resolution: float | Floats, *, keep_all: bool = False
    ) -> tuple[Ints, Groups]:
        """Move the base's own groups between the communities of `labels`."""
        labels, prices = labels.copy(), resolution * self._unit_prices
        if not move_groups(self.base, labels, prices, self.rng, self.workers, keep_all=keep_all):
            return labels, groups
        return self.grouped(labels)

    def grouped(self, labels: Ints) -> tuple[Ints, Groups]:
        """Return `labels` without gaps, and the graph of their communities."""
        labels, k = renumbered(labels)
        return labels, merged(self.base, labels, k, self.workers)

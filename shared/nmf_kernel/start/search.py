"""The multilevel search: move groups, merge those that meet, and move the merged ones."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.problem import Problem
from nmf_kernel.start.groups import (
    INSIDE,
    SIZE,
    VOLUME,
    Groups,
    copies,
    merged,
    renumbered,
)
from nmf_kernel.start.levels import description_lengths, part_sums
from nmf_kernel.start.moves import OVERHEAD, PRECISION, PRICE, RATE, move_groups

_THOROUGH_ENTRIES = 100_000
_MAX_SWEEPS, _BRIEF_SWEEPS = 24, 4


class Level(NamedTuple):
    """A partition of the search's base, and the graph of its communities."""

    labels: Ints
    groups: Groups

    def names(self) -> Ints:
        """Return labels that name each community by a member, so that levels can be mixed."""
        members = np.zeros(self.groups.n, np.int32)
        members[self.labels] = np.arange(len(self.labels))
        return members.take(self.labels)


class Search:
    """Steps between partitions of the groups of `base`, in each part on its own.

    A step climbs modularity at the `resolution` that it is given, or else shortens the description.
    Several `attempts` are searched at once, as unconnected copies of the base. Graphs of
    communities leave out `faint` links, as `merged` says.
    """

    def __init__(
        self,
        base: Groups,
        dispersion: Floats,
        problem: Problem,
        rng: np.random.Generator,
        attempts: int = 1,
        faint: float = 0.0,
    ) -> None:
        self._set_base(copies(base, attempts))
        self.dispersion, self.rng = np.tile(dispersion, attempts), rng
        #: Whether the graph is small enough to move its nodes again after every merge.
        self.thorough = base.entries <= _THOROUGH_ENTRIES
        #: The attempt that each part belongs to.
        self.attempts = np.arange(attempts).repeat(len(dispersion))
        #: The share of groups that may still be moving when a step ends.
        self.slack = min(self.base.entries * 2e-8, 0.03)
        self.workers, self._progress = problem.workers, problem.progress
        self._faint = 0.0 if self.thorough else faint
        self._guarded = problem.constraints is not None

    def within(self, groups: Groups) -> "Search":
        """Return the same search on `groups`, which are some of the base's."""
        search = copy(self)
        parts, count = renumbered(groups.parts)
        kept = np.empty(count, np.intp)
        kept[parts] = groups.parts
        search.dispersion, search.attempts = self.dispersion[kept], self.attempts[kept]
        search._set_base(groups._replace(parts=parts))
        return search

    def _set_base(self, base: Groups) -> None:
        self.base, self.wholes = base, part_sums(base)
        self._volumes = np.where(self.wholes[:, VOLUME] > 0, self.wholes[:, VOLUME], 1)

    def singletons(self) -> Level:
        """Return the level at which each group is a community."""
        return Level(np.arange(self.base.n, dtype=np.int32), self.base)

    def level(self, labels: Ints) -> Level:
        """Return the level of `labels`, renumbered without gaps."""
        labels, k = renumbered(labels)
        return Level(labels, merged(self.base, labels, k, self.workers, self._faint))

    def lengths(self, level: Level) -> Floats:
        """Return each part's description length, less that of a single community."""
        return description_lengths(level.groups, self.wholes, self.dispersion)

    def backgrounds(self, level: Level) -> Floats:
        """Return each part's density between communities, as a resolution."""
        return self.terms(level.groups)[:, PRICE] * self._volumes

    def merge(self, level: Level, resolution: float | Floats | None = None, **how: Any) -> Level:
        """Move the communities themselves, and merge those that end together."""
        groups = level.groups
        unions: Ints = np.arange(groups.n, dtype=np.int32)
        if not self._move(groups, unions, groups, resolution, **how):
            return level
        unions, k = renumbered(unions)
        return Level(
            unions.take(level.labels), merged(groups, unions, k, self.workers, self._faint)
        )

    def coarsen(self, level: Level, resolution: float | Floats | None = None) -> Level:
        """Merge communities until their number stops falling."""
        while True:
            count, level = level.groups.n, self.merge(level, resolution)
            if count - level.groups.n <= self.slack * count:
                return level

    def refine(self, level: Level, resolution: float | Floats | None = None, **how: Any) -> Level:
        """Move the base's own groups between the communities."""
        labels = level.labels.copy()
        moved = self._move(self.base, labels, level.groups, resolution, **how)
        few = moved <= self.slack * len(labels) / 10
        if few and np.bincount(labels, minlength=level.groups.n).all():
            # So few moves hardly change the graph of communities, which takes a pass to rebuild.
            return Level(labels, level.groups)
        return self.level(labels)

    def terms(self, communities: Groups, resolution: float | Floats | None = None) -> Floats:
        """Return the terms by which moves between `communities` are scored."""
        volumes, terms = self._volumes, np.zeros((len(self.wholes), 4))
        if resolution is not None:
            terms[:, PRICE] = resolution / volumes
            return terms
        parts, sums = communities.parts, communities.sums
        k, inside = np.bincount(parts), np.bincount(parts, sums[:, INSIDE])
        apart = volumes**2 - np.bincount(parts, sums[:, VOLUME] ** 2)
        # Half an observation keeps the background's rate positive after a clean cut.
        outside = np.maximum(volumes / 2 - inside, 0) + self.dispersion / 2
        terms[:, RATE] = outside / np.maximum(apart, volumes)
        terms[:, PRICE] = 2 * terms[:, RATE]
        terms[:, PRECISION] = 1 / self.dispersion
        spare_nodes = np.maximum(self.wholes[:, SIZE] - k, 1)
        terms[:, OVERHEAD] = np.log(spare_nodes * (k + inside / self.dispersion) / k**3.0)
        return terms

    def _move(
        self,
        groups: Groups,
        labels: Ints,
        communities: Groups,
        resolution: float | Floats | None,
        **how: Any,
    ) -> int:
        if not communities.entries:
            return 0
        self._progress.step("starting")
        terms = self.terms(communities, resolution)
        how.setdefault("share", self.slack)
        # Merges by description length are the costliest sweeps, and the next level goes on anyway.
        brief = resolution is None and groups is communities and not self.thorough
        how["sweeps"] = _BRIEF_SWEEPS if brief else _MAX_SWEEPS
        how["guarded"] = self._guarded
        return move_groups(groups, labels, communities.sums, terms, self.rng, self.workers, **how)

"""How factors multiply into the model Y of a data matrix."""

from dataclasses import dataclass

import numpy as np

from nmf_kernel.arrays import Floats, divide
from nmf_kernel.runtime.products import Operand, inner
from nmf_kernel.solvers.dense.factors import Factors

#: The share of a starting S that lies off its diagonal. From more, fits find hubs and periphery.
_CORE_SPILL = 0.05


@dataclass(frozen=True)
class Shape:
    """Y = left core right', by the factors' letters. Without a core, Y = left right'."""

    left: str
    right: str
    core: str | None = None

    @property
    def letters(self) -> tuple[str, ...]:
        """Its distinct factors."""
        return tuple(dict.fromkeys(filter(None, (self.core, self.left, self.right))))

    @property
    def symmetric(self) -> bool:
        """Whether Y is symmetric whatever the factors are."""
        return len(self.letters) == 1

    def degree(self, letter: str) -> int:
        """Return how often a factor appears in Y."""
        return (self.left, self.core, self.right).count(letter)

    def sides(self, factors: Factors) -> tuple[Floats, Floats]:
        """Return two arrays with Y = first second'."""
        return factors.mix(factors[self.left], self._core(factors)), factors[self.right]

    def total(self, factors: Factors) -> float:
        """Return the sum of Y."""
        return inner(factors.sums(self.left), self._reach(factors)[0])

    def total_gradient(self, letter: str, factors: Factors) -> Floats:
        """Return the gradient of `total`, which is one row for a tall factor."""
        if letter == self.core:
            return np.outer(factors.sums(self.left), factors.sums(self.right))
        forward, backward = self._reach(factors)
        return forward * (letter == self.left) + backward * (letter == self.right)

    def match(self, matrix: Operand, factors: Factors) -> float:
        """Return <matrix, Y>, from whichever product is at hand."""
        if self.core is not None:
            return inner(factors[self.core], self.match_gradient(self.core, matrix, factors))
        if factors.has_product(matrix.transposed, self.left):
            return inner(factors[self.right], factors.product(matrix.transposed, self.left))
        return inner(factors[self.left], factors.product(matrix, self.right))

    def match_gradient(
        self, letter: str, matrix: Operand, factors: Factors, *, keep: bool = True
    ) -> Floats:
        """Return the gradient of <matrix, Y>. Products with a passing matrix are not kept."""
        if not keep:
            factors = Factors(factors.arrays, factors.workers)
        if letter == self.core:
            return factors.remember(
                ("between", matrix),
                (self.left, self.right),
                lambda: factors.cross(factors[self.left], factors.product(matrix, self.right)),
            )
        core = self._core(factors)
        if self.left == self.right and matrix.transposed is matrix:
            product = factors.product(matrix, letter)
            return 2 * product if core is None else factors.mix(product, core + core.T)
        parts = []
        if letter == self.left:
            turned = None if core is None else core.T
            parts.append(factors.mix(factors.product(matrix, self.right), turned))
        if letter == self.right:
            parts.append(factors.mix(factors.product(matrix.transposed, self.left), core))
        return sum(parts[1:], parts[0])

    def squared_norm(self, factors: Factors) -> float:
        """Return <Y, Y>."""
        return inner(factors.gram(self.left), self._partner_gram(True, factors))

    def coupling(self, letter: str, factors: Factors) -> Floats:
        """Return the k x k matrix C for which `squared_norm` has the gradient 2 F C."""
        roles = [on_left for on_left in (True, False) if letter == self._side(on_left)]
        return np.sum([self._partner_gram(role, factors) for role in roles], axis=0)

    def masses(self, factors: Factors) -> Floats:
        """Return the part of Y's rows and columns that each community explains, by node.

        Counting both lets a node without in-edges, or without out-edges, find its community.
        """
        n = len(factors["H"])
        parts = [
            factors[letter] * reach
            for letter, reach in zip((self.left, self.right), self._reach(factors), strict=True)
            if letter in ("W", "H") and len(factors[letter]) == n
        ]
        return np.mean(parts, axis=0)

    def target_masses(self, factors: Factors) -> Floats:
        """Return `masses` for Y's columns alone, for a model that constrains only that side."""
        return factors[self.right] * self._reach(factors)[1]

    def begin(self, matrix: Operand, factors: Factors) -> dict[str, Floats]:
        """Return starting values for the factors that have none, given one side."""
        missing = [letter for letter in self.letters if letter not in factors.arrays]
        started = {}
        for letter in missing:
            if letter == self.core:
                k = factors[self.right].shape[1]
                started[letter] = np.eye(k) + _CORE_SPILL / k
            elif letter == "W" and matrix.shape[0] == matrix.shape[1]:
                started[letter] = factors["H"]
            else:
                fitted = self.match_gradient(letter, matrix, factors)
                other = factors.gram(self._side(letter != self.left))
                started[letter] = divide(np.maximum(fitted, 0), other.sum(axis=0))
        return started

    def _side(self, on_left: bool) -> str:
        return self.left if on_left else self.right

    def _core(self, factors: Factors) -> Floats | None:
        return None if self.core is None else factors[self.core]

    def _reach(self, factors: Factors) -> tuple[Floats, Floats]:
        """What multiplies the left side's column sums in `total`, and what the right side's."""
        left, right, core = factors.sums(self.left), factors.sums(self.right), self._core(factors)
        return (right, left) if core is None else (core @ right, left @ core)

    def _partner_gram(self, on_left: bool, factors: Factors) -> Floats:
        """The Gram matrix of everything that one side is multiplied with."""
        gram, core = factors.gram(self._side(not on_left)), self._core(factors)
        if core is None:
            return gram
        return core @ gram @ core.T if on_left else core.T @ gram @ core


#: W H'
TWO_FACTOR = Shape("W", "H")
#: H H'
SYMMETRIC = Shape("H", "H")
#: H S H'
THREE_FACTOR = Shape("H", "H", core="S")

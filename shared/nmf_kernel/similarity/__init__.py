"""The matrices that a method can factorise in place of the adjacency."""

from nmf_kernel.similarity.base import SIMILARITIES, Adjacency, DataMatrix, Similarity
from nmf_kernel.similarity.forms import (
    data_matrix,
    entries,
    is_operator,
    row_sums,
    sparse_matrix,
    squared_norm,
    symmetrised,
)
from nmf_kernel.similarity.given import check_similarity
from nmf_kernel.similarity.operators import operator
from nmf_kernel.similarity.weighted_jaccard import WeightedJaccard

__all__ = [
    "SIMILARITIES",
    "Adjacency",
    "DataMatrix",
    "Similarity",
    "WeightedJaccard",
    "check_similarity",
    "data_matrix",
    "entries",
    "is_operator",
    "operator",
    "row_sums",
    "sparse_matrix",
    "squared_norm",
    "symmetrised",
]

"""Random graphs with known communities, as adjacency matrices that a fit need not copy."""

from nmf_kernel.generators.sequence import planted_sequence
from nmf_kernel.generators.static import planted_cover, planted_partition, signed_groups

__all__ = ["planted_cover", "planted_partition", "planted_sequence", "signed_groups"]

"""The memo's framework, for any feature: flow fields, their modes, and mixtures of them."""

from ffcore.flows import mixture
from ffcore.flows.basis import FlowBasis
from ffcore.flows.field import FeatureFlow, grid_nodes

__all__ = ["FeatureFlow", "FlowBasis", "grid_nodes", "mixture"]

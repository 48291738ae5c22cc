"""The feature flow framework with colour as the feature."""

from ffcore.colour.baselines import fit_baseline, patchwise_linear
from ffcore.colour.eigenflows import default_basis, learn_eigenflows
from ffcore.colour.flow import ColourFlow, estimate_flow
from ffcore.colour.local.distance import scene_distance
from ffcore.colour.local.match import LocalMatch, match_locally
from ffcore.colour.local.shadows import find_shadows, shadow_depth
from ffcore.colour.matching.match import match
from ffcore.colour.pairs import rms_error

__all__ = [
    "ColourFlow",
    "LocalMatch",
    "default_basis",
    "estimate_flow",
    "find_shadows",
    "fit_baseline",
    "learn_eigenflows",
    "match",
    "match_locally",
    "patchwise_linear",
    "rms_error",
    "scene_distance",
    "shadow_depth",
]

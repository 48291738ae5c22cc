"""The feature flow framework with position as the feature."""

from ffcore.motion import affine
from ffcore.motion.clusters import cluster_lines
from ffcore.motion.layers import Layers, split_layers
from ffcore.motion.modes import (
    MotionModes,
    default_modes,
    dense_modes,
    find_modes,
    learn_modes,
    video_flows,
)
from ffcore.motion.optical import correspondences, match_blocks, optical_flow, warp

__all__ = [
    "Layers",
    "MotionModes",
    "affine",
    "cluster_lines",
    "correspondences",
    "default_modes",
    "dense_modes",
    "find_modes",
    "learn_modes",
    "match_blocks",
    "optical_flow",
    "split_layers",
    "video_flows",
    "warp",
]

"""The feature flow framework with position as the feature."""

from ffcore.motion import affine
from ffcore.motion.blocks import match_blocks
from ffcore.motion.clusters import cluster_lines
from ffcore.motion.footage import video_flows
from ffcore.motion.grids import resize_flow
from ffcore.motion.layers import Layers, split_layers
from ffcore.motion.modes import (
    MotionModes,
    default_modes,
    dense_modes,
    find_modes,
    learn_modes,
    motion_tangents,
)
from ffcore.motion.optical import correspondences, optical_flow
from ffcore.motion.warping import warp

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
    "motion_tangents",
    "optical_flow",
    "resize_flow",
    "split_layers",
    "video_flows",
    "warp",
]

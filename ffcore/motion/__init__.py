"""The feature flow framework with position as the feature."""

from ffcore.motion import affine
from ffcore.motion.clusters import cluster_lines
from ffcore.motion.modes import MotionModes, find_modes, learn_modes, video_flows
from ffcore.motion.optical import correspondences, match_blocks, optical_flow

__all__ = [
    "MotionModes",
    "affine",
    "cluster_lines",
    "correspondences",
    "find_modes",
    "learn_modes",
    "match_blocks",
    "optical_flow",
    "video_flows",
]

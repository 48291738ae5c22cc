"""Attribute flow: align a drawing to cluttered edges with a linear programme, and detect it."""

from ffcore.io.drawings import read_drawing
from ffcore.shape.boxes import Ranking
from ffcore.shape.contours import Contours, trace
from ffcore.shape.detection.detector import Detector
from ffcore.shape.edges import find_edges
from ffcore.shape.flow.alignment import Alignment, align
from ffcore.shape.flow.deform import Flow, solve_flow
from ffcore.shape.flow.programme import Settings
from ffcore.shape.model import Model
from ffcore.shape.placements import affine_pose, into_box
from ffcore.shape.pose.model import Pose, PoseModel, window_of
from ffcore.shape.segments import find_segments, segment_borders

__all__ = [
    "Alignment",
    "Contours",
    "Detector",
    "Flow",
    "Model",
    "Pose",
    "PoseModel",
    "Ranking",
    "Settings",
    "affine_pose",
    "align",
    "find_edges",
    "find_segments",
    "into_box",
    "read_drawing",
    "segment_borders",
    "solve_flow",
    "trace",
    "window_of",
]

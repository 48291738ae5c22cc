"""A furnished 3-D room, filmed by a wandering hand-held camera."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ffcore.compute import compiled
from ffcore.scenes.photos import PHOTOS, TEXTURES, photo, with_grain

# The room, set by hand. Each box is two opposite corners, in metres, with x right, y down and
# z ahead. The first is the room itself.
_BOXES = np.array(
    [
        [[-3.2, -1.5, -3.0], [3.2, 1.4, 5.0]],
        [[-2.3, -0.7, 2.8], [-1.3, 1.4, 3.6]],
        [[-0.6, 0.6, 2.3], [0.8, 1.4, 3.2]],
        [[1.4, -1.5, 2.7], [1.8, 1.4, 3.1]],
        [[-0.2, 0.2, 2.6], [0.3, 0.6, 3.0]],
        [[2.3, 0.0, 1.0], [3.2, 1.4, 4.2]],
    ]
)
_TEXELS, _TILE_METRES = 128, 2  # along a texture's side
_TILE_ORIGIN = 21  # metres; far enough outside the room that every point's place is positive
_N_WALL_TILES, _N_FLOOR_TILES = 5, 2  # of PHOTOS + TEXTURES, the last are plain enough for floors
_BRIGHTNESS, _BRIGHTNESS_STEP = 0.8, 0.1  # of faces across x; and the rise for y, and again for z

# The camera, set by hand.
_DRIFT_FRAMES = 18  # the standard deviation of the blur that smooths its path
_SPARE_FRAMES = 200  # dropped from each end of the path, where the blur has less to go on
_TURNS = 0.22, 0.11, 0.13  # the standard deviations of pan, tilt and roll, in radians
_REACH = 0.6, 0.3, 1.2  # the furthest that it goes along x, y and z, in metres
_FOCAL_LENGTH = 0.9  # as a share of the frame's width
_LENS_BLUR = 0.7  # pixels


class RoomVideo:
    """Frames ray-cast on demand, with true parallax and occlusion, and their true flow.

    The camera's three turns and three shifts each drift smoothly and independently, so every
    frame pair mixes all six. Index it or iterate over it to get `(H, W, 3)` uint8 frames.

    Args:
        n_frames: its length.
        size: a frame's width and height, in pixels.
        seed: of the camera's path.
    """

    def __init__(
        self, n_frames: int = 900, *, size: tuple[int, int] = (320, 240), seed: int = 0
    ) -> None:
        jitter = np.random.default_rng(seed).normal(size=(n_frames + 2 * _SPARE_FRAMES, 6))
        drift = gaussian_filter1d(jitter, _DRIFT_FRAMES, axis=0)
        drift = (drift / drift.std(axis=0))[_SPARE_FRAMES:-_SPARE_FRAMES]
        self.rotations = Rotation.from_euler("yxz", drift[:, :3] * _TURNS).as_matrix()
        self.positions = np.tanh(drift[:, 3:] / 2) * _REACH

        width, height = size
        y, x = np.indices((height, width), dtype=float)
        self.focal = _FOCAL_LENGTH * width
        self.centre = (np.array(size) - 1) / 2
        self.pixels = np.dstack([x, y])
        self.rays = np.dstack([(self.pixels - self.centre) / self.focal, np.ones_like(x)])

        tile_size = _TEXELS + 1, _TEXELS + 1
        pictures = map(photo, PHOTOS + TEXTURES)
        tiles = np.array([cv2.resize(p, tile_size, interpolation=cv2.INTER_AREA) for p in pictures])
        self.textures = with_grain(tiles, tiles[-1]).astype(np.float32)

    def __len__(self) -> int:
        return len(self.rotations)

    def __getitem__(self, index: int) -> np.ndarray:
        rays, depth, faces = self._cast(index)
        frame = np.empty((*depth.shape, 3), np.uint8)
        _paint(rays, self.positions[index], depth, faces, self.textures, frame)
        return cv2.GaussianBlur(frame, (3, 3), _LENS_BLUR)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def true_flow(self, index: int) -> np.ndarray:
        """Where each pixel's point of the room is seen next.

        Args:
            index: of any frame but the last.

        Returns:
            The `(H, W, 2)` flow to the next frame, in pixels.
        """
        _, depth, _ = self._cast(index)
        in_room = self.positions[index] + depth[..., None] * self.rays @ self.rotations[index].T
        in_camera = (in_room - self.positions[index + 1]) @ self.rotations[index + 1]
        next_pixels = self.focal * in_camera[..., :2] / in_camera[..., 2:] + self.centre
        return next_pixels - self.pixels

    def _cast(self, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A frame's `(3, H, W)` rays in the room's axes, and the depth and face that each meets."""
        rays = np.tensordot(self.rotations[index], self.rays, (1, 2))
        depth = np.full(rays.shape[1:], np.inf)
        faces = np.zeros(rays.shape[1:], np.int64)
        _find_faces(1 / rays, _BOXES - self.positions[index], depth, faces)
        return rays, depth, faces


@compiled
def _find_faces(
    reciprocals: np.ndarray, boxes: np.ndarray, depth: np.ndarray, faces: np.ndarray
) -> None:
    """Fill in the nearest hit of each ray from the origin. A face is 3 * its box + its axis.

    A ray is inside a box where it is between all three pairs of the box's planes.
    """
    height, width = depth.shape
    for row in range(height):
        for box in range(len(boxes)):
            x0, y0, z0 = boxes[box, 0, 0], boxes[box, 0, 1], boxes[box, 0, 2]
            x1, y1, z1 = boxes[box, 1, 0], boxes[box, 1, 1], boxes[box, 1, 2]
            for column in range(width):
                per_x = reciprocals[0, row, column]
                per_y = reciprocals[1, row, column]
                per_z = reciprocals[2, row, column]
                at_x0, at_x1 = x0 * per_x, x1 * per_x
                at_y0, at_y1 = y0 * per_y, y1 * per_y
                at_z0, at_z1 = z0 * per_z, z1 * per_z
                enters = max(max(min(at_x0, at_x1), min(at_y0, at_y1)), min(at_z0, at_z1))
                leaves = min(min(max(at_x0, at_x1), max(at_y0, at_y1)), max(at_z0, at_z1))
                distance = enters if box else leaves  # the room is seen from within
                nearest = depth[row, column]
                is_hit = (enters <= leaves) & (distance > 0) & (distance < nearest)
                axis = 1 if (distance == at_y0) | (distance == at_y1) else 0
                axis = 2 if (distance == at_z0) | (distance == at_z1) else axis
                # Choices instead of branches let several rays be done at once.
                faces[row, column] = 3 * box + axis if is_hit else faces[row, column]
                depth[row, column] = distance if is_hit else nearest


@compiled
def _paint(
    rays: np.ndarray,
    eye: np.ndarray,
    depth: np.ndarray,
    faces: np.ndarray,
    textures: np.ndarray,
    frame: np.ndarray,
) -> None:
    """Fill the frame with the texture, interpolated bilinearly, at the point that each ray hit."""
    height, width = depth.shape
    for row in range(height):
        for column in range(width):
            face, distance = faces[row, column], depth[row, column]
            box, axis = face // 3, face % 3
            is_level = axis == 1
            tile = _N_WALL_TILES + box % _N_FLOOR_TILES if is_level else (face + 3) % _N_WALL_TILES
            brightness = _BRIGHTNESS + _BRIGHTNESS_STEP * axis

            u_axis = 2 if axis == 0 else 0
            v_axis = 2 if is_level else 1
            u = (eye[u_axis] + distance * rays[u_axis, row, column] + _TILE_ORIGIN) / _TILE_METRES
            v = (eye[v_axis] + distance * rays[v_axis, row, column] + _TILE_ORIGIN) / _TILE_METRES
            u, v = (u - int(u)) * _TEXELS, (v - int(v)) * _TEXELS  # within the tile
            left, top = np.uint64(u), np.uint64(v)
            right, bottom = left + np.uint64(1), top + np.uint64(1)
            across, down = u - left, v - top
            for channel in range(3):
                upper = textures[tile, top, left, channel] * (1 - across)
                upper += textures[tile, top, right, channel] * across
                lower = textures[tile, bottom, left, channel] * (1 - across)
                lower += textures[tile, bottom, right, channel] * across
                frame[row, column, channel] = (upper * (1 - down) + lower * down) * brightness

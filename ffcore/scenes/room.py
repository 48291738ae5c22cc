"""A furnished 3-D room, filmed by a wandering hand-held camera."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ffcore.compute import allocating
from ffcore.scenes.photos import PHOTOS, TEXTURES, photo

# Opposite corners, in metres, with x right, y down and z ahead. The first box is the room itself.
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
_TEXELS = 128  # along a texture's side, which covers 2 metres


class RoomVideo:
    """Frames ray-cast on demand, with true parallax and occlusion, and their true flow.

    The camera's three turns and three shifts each drift smoothly and independently, so every
    frame pair mixes all six.
    """

    def __init__(
        self, n_frames: int = 900, *, size: tuple[int, int] = (320, 240), seed: int = 0
    ) -> None:
        rng = np.random.default_rng(seed)
        drift = gaussian_filter1d(rng.normal(size=(n_frames + 400, 6)), 18, axis=0)
        drift = (drift / drift.std(axis=0))[200:-200]
        self.rotations = Rotation.from_euler("yxz", drift[:, :3] * [0.22, 0.11, 0.13]).as_matrix()
        self.positions = np.tanh(drift[:, 3:] / 2) * [0.6, 0.3, 1.2]
        y, x = np.indices(size[::-1], dtype=float)
        self.focal, self.centre = 0.9 * size[0], (np.array(size) - 1) / 2
        self.pixels = np.dstack([x, y])
        self.rays = np.dstack([(self.pixels - self.centre) / self.focal, np.ones_like(x)])
        tiles = np.array(
            [
                cv2.resize(photo(name), (_TEXELS + 1,) * 2, interpolation=cv2.INTER_AREA)
                for name in PHOTOS + TEXTURES
            ]
        )
        self.textures = (0.7 * tiles + 0.3 * tiles[-1]).astype(np.float32)  # grain on plain parts

    def __len__(self) -> int:
        return len(self.rotations)

    def __getitem__(self, index: int) -> np.ndarray:
        return cv2.GaussianBlur(self._cast(index)[0], (3, 3), 0.7)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def true_flow(self, index: int) -> np.ndarray:
        """The `(H, W, 2)` flow from frame `index` to the next."""
        depth = self._cast(index)[1][..., None]
        world = self.positions[index] + depth * self.rays @ self.rotations[index].T
        seen = (world - self.positions[index + 1]) @ self.rotations[index + 1]
        return self.focal * seen[..., :2] / seen[..., 2:] + self.centre - self.pixels

    def _cast(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        rays = np.tensordot(self.rotations[index], self.rays, (1, 2))
        return _cast(rays, self.positions[index], _BOXES, self.textures)


@allocating
def _cast(
    rays: np.ndarray, eye: np.ndarray, boxes: np.ndarray, textures: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    _, height, width = rays.shape
    frame, depth = np.empty((height, width, 3), np.uint8), np.full((height, width), np.inf)
    face, point = np.zeros(width, np.int64), np.empty(3)
    for y in range(height):
        over_x, over_y, over_z, nearest = 1 / rays[0, y], 1 / rays[1, y], 1 / rays[2, y], depth[y]
        for b in range(len(boxes)):
            (x0, y0, z0), (x1, y1, z1) = boxes[b, 0] - eye, boxes[b, 1] - eye
            for x in range(width):
                ax, bx, ay, by = x0 * over_x[x], x1 * over_x[x], y0 * over_y[x], y1 * over_y[x]
                az, bz = z0 * over_z[x], z1 * over_z[x]
                enter = max(min(ax, bx), min(ay, by), min(az, bz))
                leave = min(max(ax, bx), max(ay, by), max(az, bz))
                t = enter if b else leave
                hit = (enter <= leave) & (t > 0) & (t < nearest[x])
                axis = ((t == ay) | (t == by)) + 2 * ((t == az) | (t == bz))
                face[x] = 3 * b + min(axis, 2) if hit else face[x]
                nearest[x] = t if hit else nearest[x]
        for x in range(width):
            axis = face[x] % 3
            for d in range(3):
                point[d] = (eye[d] + nearest[x] * rays[d, y, x] + 21) / 2
            u, v = point[2 if axis == 0 else 0], point[2 if axis == 1 else 1]
            u, v = (u - int(u)) * _TEXELS, (v - int(v)) * _TEXELS
            i, j = int(v), int(u)
            tile = 5 + face[x] // 3 % 2 if axis == 1 else (face[x] + 3) % 5  # plain floors
            u, v = u - j, v - i
            for c in range(3):
                upper = textures[tile, i, j, c] * (1 - u) + textures[tile, i, j + 1, c] * u
                lower = textures[tile, i + 1, j, c] * (1 - u) + textures[tile, i + 1, j + 1, c] * u
                frame[y, x, c] = (upper * (1 - v) + lower * v) * (0.8 + 0.1 * axis)
    return frame, depth

"""Telling ink from paper in a picture of a drawing."""

from functools import reduce

import cv2
import numpy as np

from ffcore import images
from ffcore.io.image_files import read_image
from ffcore.io.paths import PathLike

_COARSE = 300  # pixels a side at which the paper is judged
_FAINTEST = 0.1


def read_drawing(path: PathLike) -> np.ndarray:
    """Read a drawing and find its ink, whatever its colour.

    The paper may be light, dark or transparent, and unevenly lit. A scanner's border, or the
    table around a sheet, is left out.

    Args:
        path: any file that `read_image` takes.

    Returns:
        A bool `(H, W)` array that is True on the ink.
    """
    layers = np.atleast_3d(images.to_unit(read_image(path)))
    if layers.shape[2] == 4:
        layers[..., :3] *= layers[..., 3:]
    edge = np.concatenate([layers[0], layers[-1], layers[:, 0], layers[:, -1]])
    ink = _unlike(layers, np.median(edge, axis=0))
    if (figure := _on_sheet(ink, layers)) is not None:
        ink = figure
    elif _fades(ink, layers):
        ink = _unlike(layers, _shading(layers, np.ones_like(ink)))
    if not ink.any():
        raise ValueError(f"the drawing {path} is empty: it has no lines")
    return _without_borders(ink)


def _unlike(layers: np.ndarray, paper: np.ndarray) -> np.ndarray:
    contrast = reduce(np.maximum, np.moveaxis(np.abs(layers - paper), 2, 0))
    if contrast.max() < _FAINTEST:
        return np.zeros(contrast.shape, bool)
    level = cv2.threshold(images.from_unit(contrast), 0, 1, cv2.THRESH_OTSU)[0] / 255
    return contrast > max(level + 0.002, contrast.max() / 4)


def _coarse(values: np.ndarray) -> np.ndarray:
    """Each channel alone, since a fourth is already multiplied in."""
    planes = np.moveaxis(np.atleast_3d(values).astype(np.float32, copy=False), 2, 0)
    return np.dstack([images.shrink(plane, _COARSE) for plane in planes])


def _fades(ink: np.ndarray, layers: np.ndarray) -> bool:
    """Whether much of the ink's border is soft. Ink ends sharply, so that is a shadow."""
    small, square = _coarse(layers), np.ones((5, 5), np.uint8)
    steps = np.atleast_3d(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, square)).max(axis=2)
    areas = cv2.morphologyEx((_coarse(ink) > 0.5).view(np.uint8), cv2.MORPH_OPEN, square)
    border = cv2.morphologyEx(areas, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    return bool(border.any() and np.mean(steps[border] < _FAINTEST) > 0.3)


def _shading(layers: np.ndarray, sheet: np.ndarray) -> np.ndarray:
    """The colour of the paper at every pixel: the median of the sheet nearby."""
    from scipy.ndimage import distance_transform_edt

    outside = _coarse(sheet)[..., 0] < 0.99
    nearest = distance_transform_edt(outside, return_distances=False, return_indices=True)
    paper = cv2.medianBlur(images.from_unit(_coarse(layers)[tuple(nearest)]), _COARSE // 10 + 1)
    return np.atleast_3d(cv2.resize(images.to_unit(paper), layers.shape[1::-1]))


def _on_sheet(ink: np.ndarray, layers: np.ndarray) -> np.ndarray | None:
    """If what seems to be ink is a four-sided sheet that bears a large figure, that figure."""
    if ink.mean() < 0.2:
        return None
    borders = cv2.findContours(ink.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = max(borders, key=cv2.contourArea)
    corners = cv2.approxPolyDP(outline, 0.03 * cv2.contourArea(outline) ** 0.5, True)
    if len(corners) != 4 or not cv2.isContourConvex(corners):
        return None
    inside = cv2.fillPoly(np.zeros(ink.shape, np.uint8), [corners], 1)
    cv2.polylines(inside, [corners], True, 0, 2 + max(ink.shape) // 40)
    if not (sheet := inside.view(bool)).any():
        return None
    figure = _unlike(layers, np.where(sheet[..., None], _shading(layers, sheet), layers))
    span, whole = (max(cv2.boundingRect(part.view(np.uint8))[2:]) for part in (figure, sheet))
    return figure if span > whole / 4 and figure.sum() < sheet.sum() / 2 else None


def _without_borders(ink: np.ndarray) -> np.ndarray:
    """Drop separate marks that run along a whole side of the picture, and stay close to it."""
    count, labels = cv2.connectedComponents(ink.view(np.uint8))
    margin, sides = max(ink.shape) // 25 + 1, (labels[0], labels[-1], labels[:, 0], labels[:, -1])
    bands = {int(side[len(side) // 2]) for side in sides if np.mean(side > 0) > 0.9} - {0}
    inner = labels[margin:-margin, margin:-margin]
    bands = {band for band in bands if not (inner == band).any()}
    return ink & ~np.isin(labels, list(bands)) if 0 < len(bands) < count - 1 else ink

import cv2
import numpy as np

from ffcore import shape


def test_tracing_cuts_a_rectangle_at_its_corners():
    edges = cv2.rectangle(np.zeros((100, 120), np.uint8), (10, 20), (110, 80), 255)
    contours = shape.trace(edges)
    lengths = np.bincount(contours.pieces, contours.lengths)
    assert np.allclose(np.sort(lengths)[-4:], [60, 60, 100, 100], atol=4)
    assert np.median(np.abs(np.sin(2 * contours.angles))) < 0.01

import numpy as np

from ffcore import shape


def test_edges_follow_colour_and_texture_and_not_the_stripes():
    y, x = np.indices((120, 240))
    photo = np.empty((120, 240, 3))
    photo[:] = (0.5 + 0.15 * np.sign(np.sin(y * np.pi / 3 + 0.1)))[..., None]
    photo[x >= 80], photo[x >= 160] = (0.7, 0.4, 0.5), (0.3, 0.6, 0.5)  # all of one brightness
    edges = shape.find_edges(photo)[10:-10]
    for border in (80, 160):
        assert np.median(edges[:, border - 3 : border + 3].max(axis=1)) > 2 * edges[:, 10:65].max()

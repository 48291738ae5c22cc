import cv2
import numpy as np

import ffcore
from ffcore import datasets, scenes


def test_a_flow_that_opencv_wrote_is_read_with_its_gaps(tmp_path, monkeypatch):
    monkeypatch.setenv("FFCORE_DATA", str(tmp_path))
    folder = tmp_path / "optical_flow" / "Cat"
    folder.mkdir(parents=True)
    frame = scenes.photo("chelsea", longest=32)
    ffcore.write_image(folder / "frame10.png", frame)
    ffcore.write_image(folder / "frame11.png", frame[::-1])
    flow = np.random.default_rng(0).normal(size=(*frame.shape[:2], 2)).astype(np.float32)
    flow[2, 3] = 1e10
    cv2.writeOpticalFlow(str(folder / "flow10.flo"), flow)

    (pair,) = datasets.load_middlebury()
    flow[2, 3] = np.nan
    assert pair.name == "Cat" and np.array_equal(pair.second, frame[::-1])
    assert np.array_equal(pair.flow, flow, equal_nan=True)

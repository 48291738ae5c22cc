"""The ETHZ loader, on a mock of the official archive and on the real set."""

import hashlib
import io
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ffcore import datasets
from ffcore.datasets import archive


def mock_archive(leave_out="", extra=""):
    names = {f"models/{label.lower()[:-1]}.tif": "" for label in datasets.ETHZ_CLASSES}
    for i in range(255):
        label = datasets.ETHZ_CLASSES[i % 5]
        names |= {f"{label}/{i}.jpg": "", f"{label}/{i}_edges.tif": ""}
        names[f"{label}/{i}_{label.lower()}.groundtruth"] = "1 2 30.5 40\n" * (1 + (i < 34))
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in (names | ({extra: "x"} if extra else {})).items():
            if name != leave_out:
                member = tarfile.TarInfo(f"{archive.ETHZ_FOLDER}/{name}")
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.fixture
def supply(tmp_path, monkeypatch):
    """`supply(content)` makes that the official archive, and puts it under `FFCORE_DATA`."""

    def put(content):
        monkeypatch.setattr(archive, "ETHZ_SHA1", hashlib.sha1(content).hexdigest())
        (tmp_path / archive.ETHZ_ARCHIVE).write_bytes(content)

    monkeypatch.setenv("FFCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FFCORE_DATA", str(tmp_path))
    monkeypatch.setenv("FFCORE_OFFLINE", "1")
    return put


def test_a_supplied_archive_is_checked_and_used(supply, tmp_path):
    supply(content := mock_archive())
    assert datasets.load_ethz().samples[0].boxes.tolist() == [[1, 2, 30.5, 40]] * 2
    (tmp_path / archive.ETHZ_ARCHIVE).write_bytes(content + b"x")
    with pytest.raises(ValueError, match="checksum"):
        datasets.load_ethz()


@pytest.mark.parametrize(
    "name", ["Mugs/3.jpg", "Mugs/3_edges.tif", "Mugs/3_mugs.groundtruth", "models/mug.tif"]
)
def test_an_incomplete_copy_fails(supply, name):
    supply(mock_archive(leave_out=name))
    with pytest.raises(ValueError, match="incomplete"):
        datasets.load_ethz()


def test_an_archive_cannot_write_outside_its_folder(supply, tmp_path):
    supply(mock_archive(extra="../../../escaped"))
    with pytest.raises(ValueError, match="cannot unpack"):
        datasets.load_ethz()
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [archive.ETHZ_ARCHIVE]


def test_two_first_unpacks_at_once(supply, tmp_path):
    supply(mock_archive())
    with ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(datasets.load_ethz) for _ in range(3)]
    assert [len(load.result().samples) for load in loads] == [255] * 3
    assert [path.name for path in (tmp_path / "cache").iterdir()] == [archive.ETHZ_FOLDER]


def test_the_real_split_follows_the_protocol():
    data = datasets.load_ethz()
    train, test = data.split("Swans")
    assert [sum(s.label == c for s in train) for c in datasets.ETHZ_CLASSES] == [5, 6, 10, 6, 16]
    assert len(train) + len(test) == 255 and not set(train) & set(test)
    names = [[s.path.name for s in part if s.label == "Swans"] for part in (train, test)]
    assert max(names[0]) < min(names[1])
    shuffled = data.split("Swans", seed=0)[0]
    assert len(shuffled) == len(train) and set(shuffled) != set(train)


def test_real_outlines_are_found_whatever_their_names():
    samples = datasets.load_ethz().samples
    assert [s.name for s in samples if not s.outlines()] == ["Giraffes/drawwhite", "Giraffes/white"]

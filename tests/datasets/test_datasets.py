"""The ETHZ loader, on a mock archive served from loopback, and on the real set."""

import hashlib
import io
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ffcore import datasets
from ffcore.datasets import ethz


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
                member = tarfile.TarInfo(f"{ethz.ARCHIVE.folder_name}/{name}")
                member.size = len(text)
                tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """`serve(archive)` makes it the official one; `sent` is what really arrives."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(server.length))
            self.end_headers()
            self.wfile.write(server.body)

    def publish(archive, sent=None):
        server.length, server.body = len(archive), archive if sent is None else sent
        url = f"http://127.0.0.1:{server.server_port}/ethz.tgz"
        checksum = f"sha1:{hashlib.sha1(archive).hexdigest()}"
        monkeypatch.setattr(ethz, "ARCHIVE", replace(ethz.ARCHIVE, url=url, checksum=checksum))
        return server

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("FFCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FFCORE_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FFCORE_OFFLINE", raising=False)
    yield publish
    server.shutdown()
    server.server_close()


def test_it_is_downloaded_once(serve, monkeypatch):
    serve(mock_archive())
    assert len(datasets.load_ethz().samples) == 255
    monkeypatch.setenv("FFCORE_OFFLINE", "1")
    assert datasets.load_ethz().samples[0].boxes.tolist() == [[1, 2, 30.5, 40]] * 2


def test_a_supplied_archive_is_checked_and_used(serve, tmp_path, monkeypatch):
    serve(archive := mock_archive())
    monkeypatch.setenv("FFCORE_OFFLINE", "1")
    (tmp_path / ethz.ARCHIVE.file_name).write_bytes(archive + b"x")
    with pytest.raises(ValueError, match="checksum"):
        datasets.load_ethz()
    (tmp_path / ethz.ARCHIVE.file_name).write_bytes(archive)
    assert len(datasets.load_ethz().samples) == 255


@pytest.mark.parametrize(
    ("damage", "message"), [(slice(None, None, -1), "checksum"), (slice(99), "broke off")]
)
def test_a_bad_download_fails_and_leaves_nothing(serve, tmp_path, damage, message):
    serve(archive := mock_archive(), sent=archive[damage])
    with pytest.raises(ValueError, match=message):
        datasets.load_ethz()
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize(
    "name", ["Mugs/3.jpg", "Mugs/3_edges.tif", "Mugs/3_mugs.groundtruth", "models/mug.tif"]
)
def test_an_incomplete_copy_fails(serve, name):
    serve(mock_archive(leave_out=name))
    with pytest.raises(ValueError, match="incomplete"):
        datasets.load_ethz()


def test_an_archive_cannot_write_outside_its_folder(serve, tmp_path):
    serve(mock_archive(extra="../../../escaped"))
    with pytest.raises(ValueError, match="cannot unpack"):
        datasets.load_ethz()
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [ethz.ARCHIVE.file_name]


def test_no_network_is_unavailable_and_says_what_to_do(serve, monkeypatch):
    server = serve(mock_archive())
    server.shutdown()
    server.server_close()
    with pytest.raises(datasets.DataUnavailable, match="FFCORE_DATA"):
        datasets.load_ethz()
    monkeypatch.setenv("FFCORE_OFFLINE", "1")
    with pytest.raises(datasets.DataUnavailable, match="forbids"):
        datasets.load_ethz()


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


def test_two_first_unpacks_at_once(serve, tmp_path):
    serve(archive := mock_archive())
    (tmp_path / ethz.ARCHIVE.file_name).write_bytes(archive)
    with ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(datasets.load_ethz) for _ in range(3)]
    assert [len(load.result().samples) for load in loads] == [255] * 3
    assert [path.name for path in (tmp_path / "cache").iterdir()] == [ethz.ARCHIVE.folder_name]

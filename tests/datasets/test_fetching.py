"""The whole road from the registry to a notebook, against a server on loopback."""

import hashlib
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest

from ffcore import cli, datasets
from ffcore.datasets import download, registry
from ffcore.io import locations

CONTENT = {f"words/take {n}.txt": bytes([n]) * 50_000 for n in range(12)} | {"wordsmith": b"x"}
FIRST = "words/take 0.txt"
SUPPLIED = locations.from_environment("FFCORE_DATA")


class Handler(BaseHTTPRequestHandler):
    """Serves `server.content`. `server.faults` lists what goes wrong with a file's first tries."""

    def do_GET(self):
        name, server = unquote(self.path[1:]), self.server
        server.asked.append((name, time.monotonic()))
        faults = server.faults.get(name)
        fault, body = faults.pop(0) if faults else None, server.content[name]
        if server.together:
            server.together.wait(10)
        self.send_response(fault if isinstance(fault, int) else 200)
        if fault == 429:
            self.send_header("Retry-After", "1")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut": body[:99], "wrong byte": b"?" + body[1:]}.get(fault, body))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.content, server.faults, server.asked, server.together = CONTENT, {}, [], None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    files = [
        registry.RemoteFile(name, quote(name), len(body), hashlib.sha256(body).hexdigest())
        for name, body in CONTENT.items()
    ]
    server.real_files = registry.all_files
    monkeypatch.setattr(registry, "all_files", lambda: files)
    monkeypatch.setattr(registry, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("FFCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("FFCORE_DATA", "FFCORE_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    yield server
    server.shutdown()
    server.server_close()


def on_disk(tmp_path):
    root = tmp_path / "cache" / "data"
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_only_what_is_needed_comes_several_at_a_time_and_once(server, tmp_path, capsys):
    server.together = threading.Barrier(2)  # no answer until a second request is under way
    folder = datasets.real_data("words")
    assert capsys.readouterr().out.startswith("Downloading 0.6 MB in 12 files")
    assert on_disk(tmp_path) == {name: CONTENT[name] for name in CONTENT if "/" in name}
    assert datasets.real_data("words") == folder and len(server.asked) == 12
    assert not capsys.readouterr().out

    server.together = None
    (folder / "take 3.txt").unlink()
    (folder / "take 4.txt").write_text("short")
    datasets.fetch("words")
    assert sorted(name for name, _ in server.asked[12:]) == ["words/take 3.txt", "words/take 4.txt"]
    assert (folder / "take 4.txt").read_bytes() == CONTENT["words/take 4.txt"]


def test_each_passing_fault_is_ridden_out(server, tmp_path):
    faults = [429, 503, "cut", "wrong byte"]
    server.faults = {name: [fault] for name, fault in zip(CONTENT, faults, strict=False)}
    datasets.fetch("words", "wordsmith")
    assert on_disk(tmp_path) == CONTENT
    assert sorted(Counter(name for name, _ in server.asked).values()) == [1] * 9 + [2] * 4
    refused, again = (when for name, when in server.asked if name == FIRST)
    assert again - refused > 0.95  # as Retry-After asked


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("wrong byte", ValueError, "wrong checksum"),
        ("cut", ValueError, "breaking off"),
        (404, datasets.DataUnavailable, "HTTPError"),
    ],
)
def test_a_lasting_fault_leaves_no_bad_file_and_a_rerun_fetches_the_rest(
    server, tmp_path, monkeypatch, fault, error, message
):
    monkeypatch.setattr(download, "_REPEATS", 0)
    server.faults = {FIRST: [fault]}
    with pytest.raises(error, match=message):
        datasets.fetch("words")
    kept = on_disk(tmp_path)
    assert FIRST not in kept and kept.items() <= CONTENT.items()
    server.asked.clear()
    datasets.fetch("words")
    assert len(server.asked) == 12 - len(kept) and len(on_disk(tmp_path)) == 12


def test_supplied_data_and_offline_ask_for_nothing(server, tmp_path, monkeypatch):
    (tmp_path / "words").mkdir()
    monkeypatch.setenv("FFCORE_DATA", str(tmp_path))
    assert datasets.real_data("words") == tmp_path / "words"
    with pytest.raises(datasets.DataUnavailable, match="no public source"):
        datasets.real_data("word")
    monkeypatch.setenv("FFCORE_OFFLINE", "1")
    with pytest.raises(datasets.DataUnavailable, match=r"wordsmith.*forbids.*FFCORE_DATA"):
        datasets.fetch("words", "wordsmith")
    assert not server.asked


def test_no_network_is_unavailable_and_says_what_to_do(server, monkeypatch):
    monkeypatch.setattr(download, "_REPEATS", 0)
    server.shutdown()
    server.server_close()
    with pytest.raises(datasets.DataUnavailable, match="FFCORE_DATA"):
        datasets.fetch("words")


def test_the_command_fetches_real_files_for_an_evidence_notebook(
    server, tmp_path, monkeypatch, capsys
):
    """The shipped registry's addresses and checksums, served from the copy under FFCORE_DATA."""
    if SUPPLIED is None or not (SUPPLIED / "speech").is_dir():
        pytest.skip("needs speech under FFCORE_DATA")
    monkeypatch.setattr(registry, "all_files", server.real_files)
    files = registry.files_of("speech")
    server.content = {unquote(f.address): (SUPPLIED / f.path).read_bytes() for f in files}
    monkeypatch.setattr(locations, "NOTEBOOKS", tmp_path)
    (tmp_path / "01_teaches.py").write_text("# %%\n1 / 0\n")
    (tmp_path / "20_real.py").write_text(
        "# %%\nimport os\nfrom ffcore import datasets\nos.environ['FFCORE_OFFLINE'] = '1'\n"
        "datasets.fetch('speech')\n"
        "assert len(list(datasets.real_data('speech').iterdir())) == 300\n"
    )
    assert cli.main(["reproduce", "--evidence", "--out", str(tmp_path / "out")]) == 0
    said = capsys.readouterr().out
    assert said.startswith("Downloading 2.1 MB in 300 files") and " made " in said


def test_the_registry_matches_the_supplied_copy():
    files = [f for f in registry.all_files() if SUPPLIED and (SUPPLIED / f.path).is_file()]
    if not files:
        pytest.skip("needs data under FFCORE_DATA")
    for file in files:
        content = (SUPPLIED / file.path).read_bytes()
        assert (len(content), hashlib.sha256(content).hexdigest()) == (file.size, file.sha256)


@pytest.mark.live
def test_one_real_file_of_each_source(tmp_path):
    smallest = {}
    for file in sorted(registry.all_files(), key=lambda file: -file.size):
        smallest[tuple(file.address.split("/")[:2])] = file
    download.download(list(smallest.values()), tmp_path)
    assert all((tmp_path / file.path).stat().st_size == file.size for file in smallest.values())

import gzip
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vicinal import InputError
from vicinal.datasets.downloads import RemoteFile, remote_files
from vicinal.interactions import Study, prepare
from vicinal.workflows import download as workflow

REMOTE = RemoteFile(
    "a.tsv", "owner/data", "0" * 40, "in here/a.tsv", hashlib.sha256(b"abc").hexdigest(), "Credit"
)


@pytest.fixture
def mishaps():
    """The statuses of the next answers, which are all cut short."""
    return []


@pytest.fixture
def server(tmp_path, monkeypatch, mishaps):
    """Serves on loopback; returns its address, a function that adds a file, and the requests."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def do_GET(self):
            if not mishaps:
                return super().do_GET()
            self.send_response(mishaps.pop())
            self.send_header("Content-Length", "3")
            self.end_headers()
            return self.wfile.write(b"a")

    def put(remote, content):
        path = tmp_path / "served" / remote.repository / remote.commit / remote.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served")
    ) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", put, requests
        httpd.shutdown()


def test_files_are_checked_credited_and_fetched_once(server, tmp_path, monkeypatch):
    mirror, put, requests = server
    monkeypatch.setattr(workflow, "remote_files", lambda _: [REMOTE])
    out = tmp_path / "out"
    with pytest.raises(InputError, match=r"cannot download .*404"):
        workflow.download("yeast", out, mirror=mirror)
    put(REMOTE, b"altered")
    with pytest.raises(InputError, match="pinned SHA-256"):
        workflow.download("yeast", out, mirror=mirror)
    assert [path.name for path in out.iterdir()] == ["vicinal.json"]

    put(REMOTE, b"abc")
    workflow.download("yeast", out, mirror=mirror).study_file.write_text("edited")
    workflow.download("yeast", out, mirror=mirror)
    assert len(requests) == 3
    assert (out / "a.tsv").read_bytes() == b"abc"
    assert (out / "study.toml").read_text() == "edited"
    assert "Credit" in (out / "CREDITS.txt").read_text()


def test_a_download_is_tried_again_and_can_be_read_by_others(
    server, mishaps, tmp_path, monkeypatch
):
    mirror, put, _ = server
    monkeypatch.setattr("vicinal.datasets.downloads._PAUSE_SECONDS", (0, 0))
    put(REMOTE, b"abc")
    mishaps += [503] * 3
    with pytest.raises(InputError, match=r"503.*run the command again"):
        REMOTE.fetch(tmp_path / "a.tsv", mirror)
    mishaps += [503, 200]
    REMOTE.fetch(tmp_path / "a.tsv", mirror)
    (tmp_path / "usual").touch()
    assert (tmp_path / "a.tsv").read_bytes() == b"abc"
    assert (tmp_path / "a.tsv").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_the_yeast_study_downloads_and_reads(server, real_data, command, tmp_path):
    mirror, put, _ = server
    for remote in remote_files("yeast"):
        (path,) = (
            p
            for p in (real_data / "yeast").rglob("*")
            if p.name in (remote.file, f"{remote.file}.gz")
        )
        put(
            remote,
            path.read_bytes() if path.name == remote.file else gzip.decompress(path.read_bytes()),
        )
    assert (
        "Gavin et al. 2002"
        in command("download", "yeast", "--out", tmp_path / "out", "--mirror", mirror).stdout
    )
    study = prepare(Study.from_file(tmp_path / "out" / "study.toml"))
    assert len(study.proteins) == 6270
    assert len(study.positives) == pytest.approx(3036, rel=0.01)
    assert all(report.coverage > 0.1 for report in study.reports)

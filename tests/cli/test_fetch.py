import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from sklearn.datasets import load_svmlight_file

from harness.cli.main import execute_command
from harness.problems import catalog, download
from harness.problems.checksum import compute_checksum
from harness.registry.datasets import find_dataset


def format_rows(negative_count, positive_count, feature_count):
    return (f"-1 1:1 {feature_count}:2\n" * negative_count + "+1 2:1\n" * positive_count).encode()


TRAIN, TEST = format_rows(947, 296, 22), format_rows(0, 41, 22)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server. The catalog's address is replaced too, so that no test can reach the real one."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requested_paths.append(self.path)
            body = server.files.get(self.path)
            self.send_response(server.errors.pop() if server.errors else 404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"") + server.missing_byte_count))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *arguments):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.url, server.requested_paths, server.missing_byte_count = f"http://127.0.0.1:{server.server_port}", [], 0
    server.files = {"/mirror/binary/svmguide3": TRAIN, "/mirror/binary/svmguide3.t": TEST}
    server.errors = []
    server.cache = tmp_path / "cache"
    server.fetch = lambda *arguments: execute_command(["fetch", *arguments, "--mirror", f"{server.url}/mirror"])
    find_dataset("svmguide3")
    for name, entry in catalog.published_datasets.items():
        monkeypatch.setitem(catalog.published_datasets, name, replace(entry, site=f"{server.url}/default"))
    checksums = []
    for content in (TRAIN, TEST):
        (tmp_path / "expected").write_bytes(content)
        checksums.append(compute_checksum(*load_svmlight_file(str(tmp_path / "expected"))))
    entry = replace(catalog.published_datasets["svmguide3"], checksums=tuple(checksums))
    monkeypatch.setitem(catalog.published_datasets, "svmguide3", entry)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    for module in (catalog, download):
        monkeypatch.setattr(module, "get_cache_directory", lambda: server.cache)
    monkeypatch.delenv("HARNESS_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_set_is_downloaded_once_and_then_loads(site):
    assert (site.fetch("svmguide3"), site.fetch("svmguide3")) == (0, 0)
    assert site.requested_paths == list(site.files)
    data = find_dataset("svmguide3").load({})
    assert (data.X.shape, data.X_test.shape, data.credit) == ((1243, 22), (41, 22), "Hsu, Chang and Lin")


def test_a_suite_fetches_what_it_uses_and_names_what_has_no_download(site, tmp_path, capsys):
    (tmp_path / "s.toml").write_text("".join(f'[[problem]]\ndata = "{n}"\n' for n in ("moons", "svmguide3", "pcmac")))
    assert site.fetch("--suite", str(tmp_path / "s.toml")) == 0
    assert sorted(path.name for path in site.cache.iterdir()) == ["svmguide3", "svmguide3.t"]
    assert "pcmac: skipped" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "body", "missing_byte_count", "message"),
    [
        ("svmguide3", format_rows(946, 297, 22), 0, "in classes of [297, 946]"),
        ("svmguide3", format_rows(947, 296, 23), 0, "1,243 × 23"),
        ("svmguide3", b"<html>Please sign in</html>", 0, "the download is wrong"),
        ("svmguide3", TRAIN, 100, "cannot download"),
        ("svmguide3", TRAIN.replace(b"22:2", b"22:3", 1), 0, "checksum"),
        ("svmguide3", TRAIN[:-5], 0, "checksum"),
        ("svmguide3.t", format_rows(0, 40, 22), 0, "40 rows, not 41"),
        ("svmguide3.t", None, 0, "the server answered 404"),
    ],
    ids=["counts", "width", "web page", "truncated", "altered", "last row cut", "test rows", "absent"],
)
def test_a_failed_download_leaves_nothing(site, capsys, file, body, missing_byte_count, message):
    site.files[f"/mirror/binary/{file}"], site.missing_byte_count = body, missing_byte_count
    assert site.fetch("svmguide3") == 2
    assert message in capsys.readouterr().err
    assert list(site.cache.iterdir()) == []


def test_a_copy_with_other_labels_and_line_ends_passes_after_a_server_error(site):
    site.files = {path: body.replace(b"-1 ", b"0 ").replace(b"\n", b".0\r\n") for path, body in site.files.items()}
    site.errors = [503]
    assert site.fetch("svmguide3") == 0


def test_a_damaged_copy_in_the_cache_is_replaced(site):
    site.cache.mkdir()
    (site.cache / "svmguide3").write_bytes(TRAIN[:100])
    assert site.fetch("svmguide3") == 0
    assert (site.cache / "svmguide3").read_bytes() == TRAIN


def test_harness_data_takes_precedence_over_the_cache(site, tmp_path, monkeypatch):
    site.fetch("svmguide3")
    (tmp_path / "svmguide3").write_bytes(TRAIN.replace(b":2", b":9"))
    monkeypatch.setenv("HARNESS_DATA", str(tmp_path))
    assert find_dataset("svmguide3").load({}).X.max() == 9


def test_an_unknown_name_is_refused_before_any_download(site, capsys):
    assert site.fetch("svmguide3", "a9b") == 2
    assert "did you mean 'a9a'" in capsys.readouterr().err
    assert site.requested_paths == []

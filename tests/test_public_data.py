import hashlib
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from heedful.data.catalogue import DataSet, PublishedFile, catalogue
from heedful.data.public_sets import load_public

CONTENT = b"id,label,tweet\n1,0,a made-up row\n2,1,another\n"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """One set, moved to a server on this machine."""
    (tmp_path / "rows.csv").write_bytes(CONTENT)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        file = PublishedFile(
            "raw/rows.csv",
            f"http://127.0.0.1:{server.server_port}/rows.csv",
            hashlib.sha256(CONTENT).hexdigest(),
        )
        monkeypatch.setitem(
            catalogue(),
            "sks-sentiment",
            DataSet("sks-sentiment", "About", "The terms", "The makers", (file,)),
        )
        monkeypatch.setenv("HEEDFUL_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("HEEDFUL_DATA", raising=False)
        yield tmp_path / "rows.csv"
        server.shutdown()


def test_a_download_is_credited_and_cached(published, run):
    ran = run("data", "get", "sks-sentiment")
    assert ran.rows[1] == {"text": "another", "label": "negative"}
    assert "The terms" in ran.err and "The makers" in ran.err
    published.unlink()
    assert run("data", "get", "sks-sentiment").rows == ran.rows


def test_a_changed_or_missing_file_is_refused(published, run):
    published.write_bytes(CONTENT + b"3,0,added\n")
    assert "checksum differs" in run("data", "get", "sks-sentiment", status=2).err
    published.unlink()
    assert "HEEDFUL_DATA" in run("data", "get", "sks-sentiment", status=2).err


def test_the_list_has_every_set(run):
    out = run("data", "list").out
    assert all(f"{name}: " in out and entry.credit in out for name, entry in catalogue().items())


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("irony", {"ironic": 2222, "not ironic": 2396}),
        ("subj", {"subjective": 5000, "objective": 5000}),
        ("stance", {"favor": 1205, "against": 2409, "none": 221}),
        ("sent", {"positive": 7059, "negative": 3231, "neutral": 10342}),
        ("hateval", {"hate": 3783 + 427 + 1260, "not hate": 13_000 - 3783 - 427 - 1260}),
        ("davidson", {"hate": 1430, "not hate": 23_353}),
        ("sks-sentiment", {"negative": 2242, "positive": 29_720}),
    ],
)
def test_counts_equal_the_papers(name, counts, data_folder):
    assert Counter(load_public(name).strings("label")) == counts


@pytest.mark.parametrize(
    ("name", "rows"),
    [("sks-lexicon", 984), ("hatecheck", 3728), ("mozart", 1115), ("curiam", 7109)],
)
def test_other_sets_are_whole(name, rows, data_folder):
    assert len(load_public(name)) == rows

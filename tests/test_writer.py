"""What goes out is what came in, or a message."""

import errno
import json
import subprocess
import sys
import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from heedful import HeedfulError
from heedful.data.reader import read_chunks, read_table
from heedful.data.table import Table
from heedful.data.writer import replacing, write_tables

LONG = Decimal("12345678901234567890.123456789")
FORMATS = "csv tsv json jsonl parquet xlsx csv.gz jsonl.zst csv.bz2 csv.xz".split()


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("heedful.data.lines.CHUNK_ROWS", 16)


def table_of(**columns):
    frame = pl.DataFrame(columns)
    return Table(frame, "made", np.arange(len(frame)))


def strict_json(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    lines = path.read_text("utf-8").splitlines()
    return [json.loads(line, parse_constant=refuse, parse_float=Decimal) for line in lines]


def sheet(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()


def test_json_keeps_each_values_type(run, ngram_folder, tmp_path):
    (tmp_path / "in.ndjson").write_text(
        '{"body": "so awful", "edited": 1700000000, "score": 1, "more": {"a": NaN}}\n'
        f'{{"body": ["so ", {{"text": "kind"}}], "edited": false, "score": {LONG}}}\n'
    )
    run("predict", ngram_folder, tmp_path / "in.ndjson", "-o", tmp_path / "out.ndjson")
    first, second = (list(row.values())[:-3] for row in strict_json(tmp_path / "out.ndjson"))
    assert repr(first) == repr(["so awful", 1700000000, 1, {"a": None}])
    assert repr(second) == repr([["so ", {"text": "kind"}], False, LONG])
    rows = run("predict", ngram_folder, tmp_path / "in.ndjson").rows
    assert [(row["body"], row["edited"]) for row in rows][1] == ("so kind", "False")


def test_typed_columns_become_valid_json(tmp_path):
    table = table_of(
        a=[float("nan")],
        b=[[float("inf"), 1.5]],
        c=[LONG],
        d=pl.Series(["x"], dtype=pl.Categorical),
        e=pl.Series([0.1], dtype=pl.Float32),
    )
    write_tables([table], tmp_path / "a.jsonl")
    [row] = strict_json(tmp_path / "a.jsonl")
    assert list(row.values()) == [None, [None, 1.5], LONG, "x", Decimal("0.1")]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_late_key_or_type_is_kept(suffix, run, ngram_folder, tmp_path, small_chunks):
    early, late = {"text": "so awful", "edited": False}, {"text": "a", "edited": 17, "late": "x"}
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, [early] * 40 + [late])))
    run("predict", ngram_folder, tmp_path / "in.jsonl", "-o", tmp_path / f"out.{suffix}")
    table = read_table(tmp_path / f"out.{suffix}")
    assert "json" in suffix or table.frame.columns[:4] == ["text", "edited", "late", "prediction"]
    assert table.strings("late") == [""] * 40 + ["x"]
    assert table.strings("edited") == ["False"] * 40 + ["17"]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_filter_cannot_wait_for_a_late_key(run, ngram_folder, small_chunks):
    content = b'{"text": "so awful"}\n' * 16 + b'{"text": "a", "late": 1}\n'
    ran = run("predict", ngram_folder, "-", stdin=content, status=2)
    assert "'late' first appears after line 16" in ran.err and "with -o" in ran.err


def test_a_string_among_lists_is_written_as_itself(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "a \\"b\\""}\n{"text": ["é"]}\n', "utf-8")
    write_tables(read_chunks(tmp_path / "in.jsonl"), tmp_path / "out.csv")
    assert read_table(tmp_path / "out.csv").strings("text") == ['a "b"', '["é"]']


def test_whole_numbers_from_a_csv_are_numbers_unless_that_changes_them(
    run, ngram_folder, tmp_path, small_chunks
):
    last = ["42", "", "007", "1234567890123456", "1234567890123456789", "1.50"]
    header = "text,likes,zip,id,tweet_id,price\n"
    (tmp_path / "in.csv").write_text(header + "42,-3,1,1,1,1\n" * 40 + ",".join(last))
    for name in ("out.parquet", "out.xlsx"):
        run("predict", ngram_folder, tmp_path / "in.csv", "--text", "text", "-o", tmp_path / name)
    assert [row[:6] for row in pl.read_parquet(tmp_path / "out.parquet").rows()[-2:]] == [
        ("42", -3, "1", 1, "1", "1"),
        ("42", None, "007", 1234567890123456, *last[4:]),
    ]
    assert [row[:6] for row in sheet(tmp_path / "out.xlsx")[-2:]] == [["42", -3, *"1111"], last]


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["=cmd()", "-1"])])
def test_the_guard_covers_categories(kind, tmp_path):
    table = table_of(a=pl.Series(["=cmd()", "-1"], dtype=kind))
    write_tables([table], tmp_path / "a.csv", guard=True)
    assert (tmp_path / "a.csv").read_text() == "a\n'=cmd()\n-1\n"


def test_a_workbook_holds_as_text_what_a_cell_would_change(tmp_path):
    zoned, old = datetime(2026, 1, 2, tzinfo=UTC), date(1850, 1, 2)
    table = table_of(a=[LONG], b=[Decimal("1.25")], c=["<r>a & b</r>"], d=[zoned], e=[old])
    write_tables([table], tmp_path / "a.xlsx")
    assert sheet(tmp_path / "a.xlsx")[1] == [str(LONG), 1.25, "<r>a & b</r>", str(zoned), str(old)]
    with pytest.raises(HeedfulError, match="Row 1 does not fit"):  # an emoji counts twice
        write_tables([table_of(a=["🌹" * 20_000])], tmp_path / "b.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["a.xlsx"]


# A cap on the size of files makes a write fail as on a full disk, wherever the cap is met first.
FILLING = """
import resource, sys
from pathlib import Path
from heedful import HeedfulError
from heedful.data.reader import read_table
from heedful.data.writer import replacing, write_tables

table = read_table(Path("in.jsonl"))
for name in sys.argv[1:]:
    for room in (0, 3_000, 20_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        try:
            write_tables(table.in_parts(200), Path(name))
        except HeedfulError as error:
            print(error)
"""


def test_a_full_disk_gives_a_message_and_leaves_the_earlier_output(tmp_path):
    pytest.importorskip("resource")
    texts = [np.random.default_rng(row).bytes(20).hex() for row in range(2000)]
    write_tables([table_of(text=texts)], tmp_path / "in.jsonl")
    names = [f"out.{suffix}" for suffix in FORMATS]
    for name in names:
        (tmp_path / name).write_text("earlier")
    command = [sys.executable, "-B", "-c", FILLING, *names]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.stderr == "" and ran.stdout.count("Free some space") == 3 * len(names)
    assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", *names}
    assert {(tmp_path / name).read_text() for name in names} == {"earlier"}


def test_a_failed_write_that_is_reported_midway_leaves_no_file(tmp_path, monkeypatch):
    failed = threading.Event()

    def fail_once(descriptor):
        if not failed.is_set():
            failed.set()
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("heedful.data.writer._SYNC_SECONDS", 0.001)
    monkeypatch.setattr("os.fsync", fail_once)
    with pytest.raises(HeedfulError, match="No space left"), replacing(tmp_path / "a.csv"):
        assert failed.wait(60)
    assert not list(tmp_path.iterdir())

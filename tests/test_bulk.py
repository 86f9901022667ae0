"""`predict` on inputs of many chunks, on folders, and after a kill."""

import csv
import io
import random
import subprocess
import sys
import time

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from toy import easy_rows

from heedful import HeedfulError
from heedful.data import decoding, delimited, lines, reader
from heedful.data.reader import read_chunks, read_table
from heedful.data.table import ReadOptions
from heedful.jobs.bulk.journal import journal_beside


def posts(count, seed=0):
    return pl.DataFrame(
        {"id": [f"{n:07}" for n in range(count)], "text": easy_rows(count, seed)[0]}
    )


@pytest.fixture
def parts(tmp_path):
    """A data set as Spark leaves one."""
    for seed, name in enumerate(["year=2025/part-2", "year=2025/part-10", "year=2026/part-0"]):
        (path := tmp_path / "in" / f"{name}.parquet").parent.mkdir(parents=True, exist_ok=True)
        posts(20, seed).write_parquet(path)
    (tmp_path / "in/_SUCCESS").touch()
    return tmp_path / "in"


@pytest.fixture
def small_blocks():
    """Every boundary that a large file has, in a small one."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (decoding, reader):
            patch.setattr(module, "SAMPLE_BYTES", 400)
        patch.setattr(lines, "_SAMPLE_CHARACTERS", 50)
        patch.setattr(lines, "CHUNK_ROWS", 16)
        patch.setattr(delimited, "_HEADER_ROWS", 8)
        yield


DAMAGE = [b'"', b",", b"\n", b"\r", b"\n\n", b"\xff", b"\0", b"\xef\xbb\xbf"]
awkward = st.text(st.sampled_from('ab é中,;"\t\n\r\u2028\ufeff\x00\\#'), max_size=8)


@settings(suppress_health_check=["function_scoped_fixture", "too_slow"], max_examples=60)
@given(
    st.lists(awkward, min_size=1, max_size=8),
    st.sampled_from([",", "\t"]),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 3),
)
def test_both_parsers_read_the_same_rows_and_lines(
    tmp_path, small_blocks, cells, delimiter, ending, width
):
    source, stream = random.Random(0), io.StringIO()
    rows = [["text", "b", "c"][:width], *([f"plain {row}"] * width for row in range(20))]
    rows += [source.choices([*cells, *["plain"] * 20], k=width) for _ in range(150)]
    csv.writer(stream, delimiter=delimiter, lineterminator=ending, quoting=1).writerows(rows)
    path = tmp_path / "a.csv"
    options = ReadOptions(encoding="utf-8", format="tsv" if delimiter == "\t" else "csv")
    path.write_bytes(stream.getvalue().replace('"plain"', "plain").encode())
    quick = read_table(path, options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_WIDEST_REGULAR", 0)
        careful = read_table(path, options)
    assert quick.frame.rows() == [tuple(row) for row in rows[1:] if any(row) or width == 1]
    assert quick.numbers.tolist() == careful.numbers.tolist()


@settings(suppress_health_check=["function_scoped_fixture", "too_slow"], max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 999), st.sampled_from(DAMAGE)), max_size=3),
    st.sampled_from(["utf-8", "cp1252"]),
)
@example([(700, b"\xff")], "utf-8")
def test_both_parsers_treat_a_damaged_file_alike(tmp_path, small_blocks, damage, encoding):
    content = ("text,id\n" + 'é,1\n"a\nb ""c""",2\r\n,\nplain text,3\n' * 60).encode(encoding)
    for place, inserted in damage:
        content = content[: 900 + place] + inserted + content[900 + place :]
    (path := tmp_path / "a.csv").write_bytes(content)

    def outcome():
        try:
            table = read_table(path, ReadOptions(encoding=encoding))
        except HeedfulError as error:
            return str(error) if len(damage) == 1 else "one of its faults"
        return table.frame.rows(), table.numbers.tolist()

    quick = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_WIDEST_REGULAR", 0)
        assert quick == outcome()


def test_a_late_fault_is_placed_after_regular_blocks(tmp_path, small_blocks):
    (path := tmp_path / "a.csv").write_text("text,id\n" + '"a\nb",1\n' * 300 + "x,y,z\n")
    sizes = []
    with pytest.raises(HeedfulError, match="line 602: 3 cells"):
        sizes.extend(map(len, read_chunks(path)))
    assert max(sizes) > 16  # more than the careful parser gives at once


def test_a_killed_job_resumes_and_gives_the_same_output(run, ngram_folder, tmp_path):
    content, output = posts(200_000).write_csv().encode(), tmp_path / "out.csv"
    command = [sys.executable, "-m", "heedful", "predict", ngram_folder, "-", "-o", output]
    output.write_text("earlier")
    deadline = time.monotonic() + 600
    with subprocess.Popen([*command, "--threads", "1"], stdin=subprocess.PIPE) as job:
        job.stdin.write(content)  # its end never comes
        while not any(path.stat().st_size for path in tmp_path.glob(".*.partial")):
            assert job.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        assert "Another job" in run(*command[3:], stdin=b"text\nso so\n", status=2).err
        job.kill()
    assert output.read_text() == "earlier"
    assert "Resumed" in run(*command[3:], stdin=content).err
    assert output.read_bytes().decode() == run("predict", ngram_folder, "-", stdin=content).out
    assert list(tmp_path.iterdir()) == [output]


def test_a_mended_file_resumes_but_changed_rows_and_models_do_not(run, ngram_folder, parts):
    output, last = parts.parent / "out.csv", parts / "year=2026/part-0.parquet"
    content = last.read_bytes()
    last.write_bytes(content[:-9])
    command = ["predict", ngram_folder, parts, "-o", output, "--threads", 1]
    run(*command, status=2)
    assert not output.exists()
    last.write_bytes(content)
    posts(20, seed=9).write_parquet(parts / "year=2025/part-2.parquet")
    assert "Resumed: 20 of 60 rows" in run(*command).err
    assert output.read_text("utf-8") == run("predict", ngram_folder, parts).out

    with journal_beside(output, "one") as one, journal_beside(last, "another") as another:
        assert one.key_of(posts(5)) != another.key_of(posts(5))


def test_a_folder_is_read_in_order_with_its_partitions(run, ngram_folder, parts):
    (parts / "notes.docx").touch()
    ran = run("predict", ngram_folder, parts)
    assert [row["text"] for row in ran.rows] == [t for s in range(3) for t in posts(20, s)["text"]]
    assert [row["year"] for row in ran.rows] == ["2025"] * 40 + ["2026"] * 20
    assert "Left out 1 file of other kinds: 'notes.docx'" in ran.err


def test_a_folder_is_scored_into_a_folder(run, ngram_folder, parts, tmp_path):
    (parts / "lines.txt").write_text("so awful\n")
    run("predict", ngram_folder, parts, "-o", tmp_path / "out")
    assert read_table(tmp_path / "out/lines.txt.csv").strings("prediction") == ["rude"]
    scored = pl.read_parquet(tmp_path / "out/year=2025/part-10.parquet")
    assert scored["text", "prediction"].rows() == list(zip(*easy_rows(20, 1), strict=True))
    assert (
        "already holds" in run("predict", ngram_folder, parts, "-o", tmp_path / "out", status=2).err
    )
    assert "input" in run("predict", ngram_folder, parts, "-o", parts / "out", status=2).err


def test_objects_may_lack_their_text_for_a_whole_chunk(run, ngram_folder, small_blocks):
    content = b'{"text": "so awful"}\n' * 16 + b'{"id": 1}\n' * 40
    ran = run("predict", ngram_folder, "-", "-o", ngram_folder.parent / "o.jsonl", stdin=content)
    assert "40 blank texts" in ran.err

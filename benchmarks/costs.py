"""What `fast` costs to start, to train, and to run over a large file."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import heedful
from benchmarks.measuring import Cost, command_cost, cost_of, seconds
from benchmarks.pages import publish, record
from benchmarks.quality import PEERS, model_folder
from benchmarks.quality_tables import PAGE
from benchmarks.tasks import APART, MAIN, load_task
from heedful.report.markdown import table

MODEL = model_folder("fast", "offensive")
_TRAINING_ROWS, _BULK_ROWS = (15_000, 150_000), (500_000, 5_000_000)


def starting(rows: pl.DataFrame) -> None:
    fasttext = PEERS["fastText"][0]
    ours = heedful.load(MODEL).predict
    theirs = fasttext.load(model_folder("fastText", "offensive"), 1)
    turns = zip(rows["text"][:5000], fasttext.prepare(rows[:5000]), strict=True)
    each, peer = np.median([(seconds(ours, [a]), seconds(theirs, [b])) for a, b in turns], axis=0)
    folders = [model_folder("fast", task) for task in MAIN + APART]
    folders = [folder for folder in folders if folder.exists()]
    largest = max(sum(file.stat().st_size for file in folder.iterdir()) for folder in folders)

    def median(*arguments: object, **environment: str) -> Cost:
        return Cost(*np.median([cost_of(*arguments, **environment) for _ in range(5)], axis=0))

    with tempfile.TemporaryDirectory() as scratch:
        rows[:1].write_csv(file := Path(scratch, "one.csv"))
        predict = ("-m", "heedful", "predict", MODEL, file)
        lines = [
            ["One text a call", f"{each * 1e3:.3f} ms, {each / peer:.1f} times fastText's time"],
            ["Importing heedful", median("-c", "import heedful")],
            ["heedful --help", median("-m", "heedful", "--help")],
            ["predict on one row, when it compiles", cost_of(*predict, NUMBA_CACHE_DIR=scratch)],
            ["predict on one row, after that", median(*predict, NUMBA_CACHE_DIR=scratch)],
            ["Largest saved model", f"{largest / 1e6:.1f} MB"],
        ]
    record("starting", {name: str(cost) for name, cost in lines})
    publish(PAGE, "starting", table(["Measure", "fast"], lines))


def training(data: Path) -> None:
    lines = []
    with tempfile.TemporaryDirectory() as scratch:
        for count in _TRAINING_ROWS:
            _training_rows(data, count).write_csv(file := Path(scratch, "rows.csv"))
            lines.append([f"{count:,}", command_cost("train", file, "-o", Path(scratch, "model"))])
    publish(PAGE, "training", table(["Rows", "train, with its audit and baseline"], lines))


def _training_rows(data: Path, count: int) -> pl.DataFrame:
    """Davidson's rows. Past their number, each half of a text meets another of the same label."""
    rows = load_task(data, "davidson").train.with_columns(pl.col("text").str.split(" "))
    words = pl.col("text").list
    half = words.len() // 2
    copies = [
        rows.with_columns(
            words.head(half).list.concat(words.slice(half).shuffle(seed).over("label"))
        )
        for seed in range(count // len(rows))
    ]
    return pl.concat([rows, *copies])[:count].with_columns(words.join(" "))


def bulk(rows: pl.DataFrame) -> None:
    """Each text is made distinct by its row's number, which is also a word never seen before."""
    model, lines = heedful.load(MODEL), []
    with tempfile.TemporaryDirectory() as scratch:
        for count in _BULK_ROWS:
            frame = pl.concat([rows] * (count // len(rows))).with_row_index("id")
            frame = frame.with_columns(text=pl.format("{} {}", "text", "id"))
            frame.write_csv(file := Path(scratch, "in.csv"))
            texts = frame["text"].to_list()
            # The command is timed as after its first use, which compiles.
            frame[:100_000].write_csv(opening := Path(scratch, "opening.csv"))
            command_cost("predict", MODEL, opening)
            model.predict(texts[:1000])
            in_memory = seconds(model.predict, texts)
            del frame, texts
            cost = command_cost("predict", MODEL, file, "-o", Path(scratch, "out.csv"))
            lines.append(
                [
                    f"{count:,}",
                    cost,
                    f"{count / cost.seconds:,.0f}",
                    f"{in_memory / cost.seconds:.2f}",
                ]
            )
    header = ["Rows", "predict, CSV to CSV", "Rows a second", "Share of the speed in memory"]
    record("bulk", [dict(zip(header, map(str, line), strict=True)) for line in lines])
    publish(PAGE, "bulk", table(header, lines))

"""Speed and size of the quality benchmark's models: python -m benchmarks.speed DATA_FOLDER

Run it on a quiet machine. Every speed is set against fastText's in the same run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from threadpoolctl import threadpool_limits

import heedful
from benchmarks.pages import ROOT, publish
from benchmarks.quality import PEERS, model_folder
from benchmarks.quality_tables import PAGE, mean_score
from benchmarks.tasks import APART, MAIN, load_task
from heedful.report.markdown import table

TEXTS, REPEATS = 100_000, 5
TASKS = ["offensive", "sent"]  # one with two labels, and one with three
SAMPLES = {
    "ngram": 10_000,
    "TF-IDF": 10_000,
    "model2vec": 20_000,
    "MiniLM": 500,
}  # too slow for all


def distinct_rows(data: Path) -> pl.DataFrame:
    tasks = [load_task(data, name) for name in MAIN + APART]
    rows = pl.concat(
        part.select("text") for task in tasks for part in (task.train, task.dev, task.test)
    )
    return rows.unique(maintain_order=True).sample(TEXTS, shuffle=True, seed=0)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def rate(name: str, task: str, rows: pl.DataFrame, threads: int) -> float:
    """Texts a second on a model just loaded, so with a cold word cache."""
    system, rows = PEERS[name][0], rows[: SAMPLES.get(name, TEXTS)]
    # A transformer is as fast with one task's labels as with another's.
    folder = model_folder(name, "irony" if name == "MiniLM" else task)
    predict, prepared = system.load(folder, threads), system.prepare(rows)
    predict(system.prepare(rows[:1]))
    with threadpool_limits(threads):
        return len(rows) / seconds(predict, prepared)


def throughput(rows: pl.DataFrame) -> dict[str, float]:
    """The systems take turns, so that a slow spell of the machine falls on all of them."""
    rates: dict[tuple[str, int, str], list[float]] = {}
    for task in TASKS:
        for repeat in range(REPEATS):
            for name, threads in [
                ("fast", 1),
                ("fast", 2),
                ("fastText", 1),
                *((name, 1) for name in SAMPLES if not repeat),
            ]:
                rates.setdefault((name, threads, task), []).append(rate(name, task, rows, threads))
    median = {key: float(np.median(values)) for key, values in rates.items()}
    systems = dict.fromkeys(key[:2] for key in median)
    lines = [
        [
            name,
            str(threads),
            *(
                cell
                for task in TASKS
                for cell in (
                    f"{median[name, threads, task]:,.0f}",
                    f"{median[name, threads, task] / median['fastText', 1, task]:.3g}",
                )
            ),
        ]
        for name, threads in systems
    ]
    header = [
        "System",
        "Threads",
        *(cell for task in TASKS for cell in (f"{task}, texts/s", "× fastText")),
    ]
    publish(PAGE, "speed", table(header, lines))
    return {
        name: float(np.mean([median[name, 1, t] / median["fastText", 1, t] for t in TASKS]))
        for name in PEERS
    }


def command_cost(*arguments: object, **environment: str) -> str:
    """Wall time and peak memory of one heedful command."""
    command, peak, start = (
        [sys.executable, "-m", "heedful", *map(str, arguments)],
        0,
        time.perf_counter(),
    )
    with psutil.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{command} failed.")
    return f"{time.perf_counter() - start:.1f} s, {peak / 1e6:,.0f} MB"


def training_rows(data: Path, count: int) -> pl.DataFrame:
    """Davidson's rows. Past their number, each half of a text meets another of the same label."""
    rows = load_task(data, "davidson").train.with_columns(pl.col("text").str.split(" "))
    half = pl.col("text").list.len() // 2
    copies = [
        rows.with_columns(
            pl.col("text")
            .list.head(half)
            .list.concat(pl.col("text").list.slice(half).shuffle(seed).over("label"))
        )
        for seed in range(count // len(rows))
    ]
    return pl.concat([rows, *copies])[:count].with_columns(pl.col("text").list.join(" "))


def costs(data: Path, rows: pl.DataFrame, training_sizes: list[int]) -> None:
    folder = model_folder("fast", TASKS[0])
    model, theirs = (
        heedful.load(folder),
        PEERS["fastText"][0].load(model_folder("fastText", TASKS[0]), 1),
    )
    texts = rows["text"][:5000].to_list()
    ours_each = np.median([seconds(model.predict, [text]) for text in texts])
    theirs_each = np.median(
        [seconds(theirs, [text]) for text in PEERS["fastText"][0].prepare(rows[:5000])]
    )
    sizes = [
        sum(file.stat().st_size for file in model_folder("fast", task).iterdir())
        for task in MAIN + APART
    ]
    lines = [
        [
            "One text a call, median",
            f"{ours_each * 1e3:.3f} ms, {ours_each / theirs_each:.1f} times fastText's time",
        ]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        rows[:1].write_csv(one := Path(scratch, "one.csv"))
        for title in ("the first time, when it compiles", "after that"):
            lines.append(
                [
                    f"`predict` on one row, {title}",
                    command_cost("predict", folder, one, NUMBA_CACHE_DIR=scratch),
                ]
            )
        for count in training_sizes:
            training_rows(data, count).write_csv(file := Path(scratch, "rows.csv"))
            lines.append(
                [
                    f"`train` on {count:,} rows, with its baseline",
                    command_cost("train", file, "-o", Path(scratch, "m")),
                ]
            )
    lines.append(["Largest saved model", f"{max(sizes) / 1e6:.1f} MB"])
    publish(PAGE, "costs", table(["Measure", "fast"], lines))


def plot(ratios: dict[str, float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, ratio in ratios.items():
        point, ours = (ratio, mean_score(name, MAIN)), name in ("fast", "ngram")
        if np.isnan(point[1]):
            axes.axvline(ratio, color="#0072B2", linestyle=":")
            axes.text(
                ratio * 1.2,
                0.04,
                f"{name}:\nnot run on\nevery task",
                transform=axes.get_xaxis_transform(),
            )
            continue
        axes.scatter(
            *point,
            s=60,
            color="#D55E00" if ours else "#0072B2",
            marker="D" if ours else "o",
            zorder=3,
        )
        offset = (0, -15 if name in ("TF-IDF", "fastText") else 8)
        axes.annotate(
            f"heedful {name}" if ours else name,
            point,
            offset,
            textcoords="offset points",
            ha="center",
        )
    axes.set(
        xscale="log",
        xlabel="Speed on one thread, as a multiple of fastText's",
        ylabel="Mean test macro-F1 on seven tasks",
    )
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
    axes.margins(0.14)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/images/accuracy-against-speed.png", dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["throughput", "costs"])
    parser.add_argument("--training-rows", type=int, nargs="+", default=[15_000, 150_000])
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"], os.environ["RAYON_NUM_THREADS"] = "false", "1"
    rows = distinct_rows(arguments.data)
    if arguments.only != "costs":
        plot(throughput(rows))
    if arguments.only != "throughput":
        costs(arguments.data, rows, arguments.training_rows)


if __name__ == "__main__":
    main()

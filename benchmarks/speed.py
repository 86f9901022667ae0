"""Speed and size of the quality benchmark's models: python -m benchmarks.speed DATA_FOLDER

Run it on a quiet machine. Every speed is set against fastText's in the same run.
"""

import argparse
import json
import os
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks import costs
from benchmarks.breakdown import breakdown
from benchmarks.measuring import seconds
from benchmarks.pages import RESULTS, ROOT, publish, record
from benchmarks.quality import PEERS, model_folder
from benchmarks.quality_tables import PAGE, mean_score
from benchmarks.tasks import APART, FEW_ROWS, MAIN, load_task
from heedful.report.markdown import table

TEXTS, REPEATS = 100_000, 5
TASKS = ["offensive", "sent"]  # one with two labels, and one with three
# These are too slow for all the texts.
SAMPLES = {"ngram": 10_000, "TF-IDF": 10_000, "model2vec": 20_000, "MiniLM": 500}
WARMING = ["<b>a</b>"] * 64  # loads every kernel, and leaves the word cache cold
FAST = [("fast", 1), ("fast", 2), ("fastText", 1)]
OTHERS = [("fastText", 1), *((name, 1) for name in SAMPLES)]
TRANSFORMERS = ("accurate", "MiniLM")  # as fast with any weights, so a short training serves
RATIOS = RESULTS / "speed.json"  # what the plot needs, so that each part can run alone


def trained(data: Path, name: str, task: str) -> Path:
    """The system's model, which is trained if the quality benchmark has left none."""
    task, rows = ("irony", FEW_ROWS) if name in TRANSFORMERS else (task, None)
    folder = model_folder(name, task, rows)
    if not any(folder.glob("*")):
        unfinished = folder.with_name(f"{folder.name}.part")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        PEERS[name][0].fit(load_task(data, task, rows), 0, unfinished)
        unfinished.replace(folder)
    return folder


def distinct_rows(data: Path) -> pl.DataFrame:
    tasks = [load_task(data, name) for name in MAIN + APART]
    rows = pl.concat(
        part.select("text") for task in tasks for part in (task.train, task.dev, task.test)
    )
    return rows.unique(maintain_order=True).sample(TEXTS, shuffle=True, seed=0)


def rate(name: str, folder: Path, rows: pl.DataFrame, threads: int) -> float:
    """Texts a second on a model just loaded, so with a cold word cache."""
    system, rows = PEERS[name][0], rows[: SAMPLES.get(name, TEXTS)]
    predict, prepared = system.load(folder, threads), system.prepare(rows)
    predict(system.prepare(pl.DataFrame({"text": WARMING})))
    with threadpool_limits(threads):
        return len(rows) / seconds(predict, prepared)


def throughput(
    data: Path, rows: pl.DataFrame, marker: str, measured: list[tuple[str, int]]
) -> dict[str, float]:
    """The systems take turns, so that a slow spell of the machine falls on all of them."""
    rates: dict[tuple[str, int, str], list[float]] = {}
    for task, repeat, (name, threads) in product(TASKS, range(REPEATS), measured):
        if not (repeat and name in SAMPLES):
            own = rate(name, trained(data, name, task), rows, threads)
            rates.setdefault((name, threads, task), []).append(own)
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
    record(marker, [dict(zip(header, line, strict=True)) for line in lines])
    publish(PAGE, marker, table(header, lines))
    return {
        name: float(np.mean([median[name, 1, t] / median["fastText", 1, t] for t in TASKS]))
        for name, _ in systems
    }


def against_pytorch(data: Path) -> dict[str, float]:
    """The saved `accurate` model from raw strings, and its encoder in batches sorted by length."""
    rows = load_task(data, "irony").test
    predictors = [
        (PEERS[name][0].load(trained(data, name, "irony"), 1), PEERS[name][0].prepare(rows))
        for name in TRANSFORMERS
    ]
    with threadpool_limits(1):
        turns = [[seconds(*predictor) for predictor in predictors] for _ in range(3)]
    ours, theirs = len(rows) / np.median(turns, axis=0)
    lines = [
        ["accurate, in ONNX Runtime with int8", f"{ours:.0f}", f"{ours / theirs:.2f}"],
        ["MiniLM, in PyTorch", f"{theirs:.0f}", "1"],
    ]
    publish(PAGE, "encoder speed", table(["System", "Texts/s", "Ratio"], lines))
    return {"accurate over MiniLM": ours / theirs}


def with_stored(measured: dict[str, float]) -> dict[str, float]:
    """Adds these ratios to the stored ones, and gives all that are known against fastText."""
    ratios = json.loads(RATIOS.read_text()) if RATIOS.exists() else {}
    ratios |= {name: float(f"{own:.3g}") for name, own in measured.items()}
    RATIOS.write_text(json.dumps(ratios, indent=2) + "\n")
    if (gain := ratios.pop("accurate over MiniLM", None)) and "MiniLM" in ratios:
        ratios["accurate"] = ratios["MiniLM"] * gain
    return ratios


def plot(ratios: dict[str, float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, ratio in ratios.items():
        point = (ratio, mean_score(name, MAIN))
        ours = name in ("fast", "accurate", "ngram")
        if np.isnan(point[1]):  # not yet run on every task
            continue
        axes.scatter(
            *point,
            s=60,
            color="#D55E00" if ours else "#0072B2",
            marker="D" if ours else "o",
            zorder=3,
        )
        offset = (0, -15 if name in ("TF-IDF", "fastText", "MiniLM") else 8)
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
    parts = {
        "fast": lambda: plot(with_stored(throughput(arguments.data, rows, "speed", FAST))),
        "peers": lambda: plot(with_stored(throughput(arguments.data, rows, "peers", OTHERS))),
        "breakdown": lambda: breakdown(
            trained(arguments.data, "fast", TASKS[0]), rows["text"].to_list()
        ),
        "encoder": lambda: plot(with_stored(against_pytorch(arguments.data))),
        "starting": lambda: costs.starting(rows),
        "training": lambda: costs.training(arguments.data),
        "bulk": lambda: costs.bulk(rows),
    }
    parser.add_argument("--only", nargs="+", choices=parts)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"], os.environ["RAYON_NUM_THREADS"] = "false", "1"
    rows = distinct_rows(arguments.data)
    for name in arguments.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()

"""Macro-F1 of heedful and its peers: python -m benchmarks.quality DATA_FOLDER

Finished runs are kept in benchmarks/results, so it resumes. Delete a run's line to repeat it.
"""

import argparse
import shutil
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.pages import MODELS, publish, store, stored, table
from benchmarks.systems import (
    FastText,
    Heedful,
    Model2Vec,
    System,
    Tfidf,
    macro_f1,
    predicted_labels,
)
from benchmarks.tasks import APART, FEW_ROWS, LANGUAGES, MAIN, load_task
from benchmarks.transformer import Transformer
from heedful.evaluation.tricks import TRICKS, disguise

PAGE = "docs/benchmarks.md"
PEERS = {
    "fast": (Heedful(), 3),  # and how many seeds
    "ngram": (Heedful({"model": "ngram"}), 1),
    "TF-IDF": (Tfidf(), 1),
    "fastText": (FastText(), 1),
    "model2vec": (Model2Vec(), 1),
    "MiniLM": (Transformer(), 1),
}
Run = tuple[str, str, int | None, int]  # system, task, training rows, seed


def ablations(data: Path) -> dict[str, System]:
    lexicons = ["lex-surge-profanity/profanity_en.csv", "lex-vader/vader_lexicon.txt"]
    aux = [str(data / "raw/sks-sentiment/train_E6oV3lV.csv")]
    return {
        "without pretraining": Heedful({"pretrained": False}),
        "without n-grams": Heedful({"ngrams": False}),
        "without category weights": Heedful({"category_weights": False}),
        "without the gate": Heedful({"gate": False}),
        "with two lexicons": Heedful({"lexicon": [str(data / "raw" / name) for name in lexicons]}),
        "with an auxiliary task": Heedful({"aux": aux}),
    }


def planned(data: Path) -> Iterator[Run]:
    for name, (_, seeds) in PEERS.items():
        yield from product([name], MAIN + APART, [None], range(seeds))
    yield from product(["fast", "ngram"], MAIN, [FEW_ROWS], range(3))
    yield from product(["fast", "ngram"], LANGUAGES, [None], range(3))
    yield from product(ablations(data), MAIN, [None], [0])


def model_folder(system: str, task: str) -> Path:
    """Where the first seed's model stays, for the speed benchmark."""
    return MODELS / f"{system}-{task}"


def measure(data: Path, system: System, run: Run) -> None:
    name, task_name, rows, seed = run
    task, kept = (
        load_task(data, task_name, rows, seed),
        name in PEERS and rows is None and seed == 0,
    )
    folder = model_folder(name, task_name if kept else "-".join(map(str, run[1:])))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    system.fit(task, seed, folder)
    predictor = system.load(folder, 1)
    parts = {"dev": task.dev, "test": task.test}
    if task_name == "offensive" and name in PEERS and rows is None:
        texts = task.test["text"].to_list()
        parts |= {
            trick: task.test.with_columns(text=pl.Series(disguise(texts, trick)))
            for trick in TRICKS
        }
    scores = {
        part: round(macro_f1(f, predicted_labels(system, predictor, f)), 2)
        for part, f in parts.items()
        if f is not None
    }
    store("quality", {"system": name, "task": task_name, "rows": rows, "seed": seed, **scores})
    if not kept:
        shutil.rmtree(folder)


def mean_score(system: str, tasks: list[str], rows: int | None = None, part: str = "test") -> float:
    """NaN until every task has a run."""
    runs = [run for run in stored("quality") if (run["system"], run["rows"]) == (system, rows)]
    return float(
        np.mean(
            [
                np.mean([run[part] for run in runs if run["task"] == task] or np.nan)
                for task in tasks
            ]
        )
    )


def write_tables(data: Path) -> None:
    def shown(value: float, form: str = ".1f") -> str:
        return "not run" if np.isnan(value) else format(value, form)

    def by_task(systems: list[str], groups: dict[str, list[str]], rows: int | None = None) -> str:
        lines = [
            [name, *(shown(mean_score(s, tasks, rows)) for s in systems)]
            for name, tasks in groups.items()
        ]
        return table(["Task", *systems], lines)

    def change(system: str, tasks: list[str], part: str) -> str:
        return shown(
            mean_score(system, tasks, None, part) - mean_score("fast", tasks, None, part), "+.1f"
        )

    main = {task: [task] for task in MAIN} | {"**Mean**": MAIN}
    publish(PAGE, "quality", by_task([*PEERS], main | {task: [task] for task in APART}))
    publish(PAGE, "few rows", by_task(["fast", "ngram"], main, FEW_ROWS))
    publish(PAGE, "languages", by_task(["fast", "ngram"], {task: [task] for task in LANGUAGES}))
    drops = [
        [
            trick,
            *(
                shown(
                    mean_score(s, ["offensive"], None, trick) - mean_score(s, ["offensive"]), "+.1f"
                )
                for s in PEERS
            ),
        ]
        for trick in TRICKS
    ]
    publish(PAGE, "tricks", table(["Trick", *PEERS], drops))
    changes = [
        [
            name,
            change(name, MAIN, "dev"),
            change(name, MAIN, "test"),
            *(change(name, [task], "test") for task in MAIN),
        ]
        for name in ablations(data)
    ]
    publish(PAGE, "ablations", table(["fast", "Dev mean", "Test mean", *MAIN], changes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="*", help="run these systems, and no others")
    parser.add_argument("--tasks", nargs="*", help="run these tasks, and no others")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    systems = {name: system for name, (system, _) in PEERS.items()} | ablations(arguments.data)
    for run in planned(arguments.data):
        done = {(old["system"], old["task"], old["rows"], old["seed"]) for old in stored("quality")}
        if (
            run not in done
            and (arguments.only is None or run[0] in arguments.only)
            and run[1] in (arguments.tasks or [run[1]])
        ):
            measure(arguments.data, systems[run[0]], run)
    write_tables(arguments.data)


if __name__ == "__main__":
    main()

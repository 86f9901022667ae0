"""Scores the built-in models on the test suites, and writes their cards.

    python -m pretraining.moderation.cards DATA_FOLDER

Run it only for a finished candidate: each one scored is logged, and the cards give the count.
"""

import argparse
import string
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import polars as pl

from heedful.predictors.opening import open_predictor
from heedful.storage.bundle import BUILTIN, CARD
from pretraining.moderation import figures
from pretraining.moderation.assembly import RESULTS
from pretraining.moderation.recipe import WORK
from pretraining.moderation.rows import load_rows
from pretraining.moderation.suites import scored, suite

HERE = Path(__file__).parent


def candidates_scored(name: str, version: str) -> int:
    log = HERE.parent / f"{name}_candidates.txt"
    versions = list(dict.fromkeys([*(log.read_text().split() if log.exists() else ()), version]))
    log.write_text("\n".join(versions) + "\n")
    return len(versions)


def write_card(name: str, data: Path, rows: pl.DataFrame, work: Path) -> None:
    model = open_predictor(f"builtin:{name}")
    candidates = candidates_scored(name, model.version)
    own = cache(lambda which: scored(model, suite(which, data, rows), work))
    parts: dict[str, Callable[[], object]] = {
        "version": lambda: model.version,
        "candidates": lambda: candidates,
        "thresholds": partial(figures.thresholds, model),
        "jigsaw": partial(figures.jigsaw, own, model),
        "threats_and_sex": partial(
            figures.threats_and_sex, own, english_only=len(model.languages) == 1
        ),
        "cascade": partial(figures.recorded, RESULTS, "cascade"),
        "members": partial(figures.recorded, RESULTS, "members"),
        "data": lambda: (HERE / "data_card.md").read_text("utf-8").strip(),
        "ablation": partial(figures.ablation, RESULTS),
    }
    template = (HERE / f"{name}_card.md").read_text("utf-8")
    fields = [field for _, field, _, _ in string.Formatter().parse(template) if field]
    filled = {
        field: parts[field]() if field in parts else getattr(figures, field)(own)
        for field in fields
    }
    (BUILTIN / name / CARD).write_text(template.format(**filled), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=WORK, help="where scores are cached")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    stored = arguments.work / "rows.parquet"
    rows = pl.read_parquet(stored) if stored.exists() else load_rows(arguments.data)
    for name in sorted(folder.name for folder in BUILTIN.iterdir()):
        write_card(name, arguments.data, rows, arguments.work)


if __name__ == "__main__":
    main()

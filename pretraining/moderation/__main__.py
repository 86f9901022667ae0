"""Builds both built-in models: python -m pretraining.moderation DATA_FOLDER

It trains builtin:toxicity and a multilingual encoder, and joins them as the cascade
builtin:moderation. A lesson takes about 11 minutes of one core, and the rest about half an hour.

A stage is skipped if its file is in the work folder, and the encoder goes on from its last
lesson, so the command can be stopped and run again. It scores no test row.
`python -m pretraining.moderation.cards` does that for a finished candidate.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from heedful.inference.onnx_session import NETWORK_FILE
from heedful.predictors.saved import SavedModel
from heedful.storage.bundle import BUILTIN, Bundle
from pretraining.moderation import ablation, assembly, encoder, encoding, export, quick
from pretraining.moderation.lessons import teaching_rows
from pretraining.moderation.ngrams import train_ngrams
from pretraining.moderation.recipe import LESSONS, WORK
from pretraining.moderation.rows import load_rows


def stages(
    data: Path, work: Path, lessons: int, start: bytes | None
) -> dict[str, Callable[[], object]]:
    """Each by the file that it writes last."""
    rows = partial(pl.read_parquet, work / "rows.parquet")
    return {
        "rows.parquet": lambda: load_rows(data).write_parquet(work / "rows.parquet"),
        "vocabulary.json": lambda: encoding.learn_vocabulary(rows(), work),
        "quick": lambda: quick.train_quick(rows(), encoding.terms(work)).write(work / "quick"),
        "teaching.parquet": lambda: teaching_rows(
            rows(), SavedModel(Bundle.read(work / "quick"))
        ).write_parquet(work / "teaching.parquet"),
        "ngrams": lambda: train_ngrams(work).write(work / "ngrams"),
        "encoder.pt": partial(encoder.train_encoder, work, lessons, start),
        "careful": lambda: export.export(work).write(work / "careful"),
        "ablation.json": lambda: (work / "ablation.json").write_text(
            json.dumps(ablation.ablate(work))
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=WORK, help="where the stages keep their files")
    parser.add_argument("--lessons", type=int, default=LESSONS, help="of the encoder")
    parser.add_argument(
        "--from-shipped", action="store_true", help="go on from the shipped encoder's weights"
    )
    arguments = parser.parse_args()
    shipped = BUILTIN / "moderation" / f"careful.{NETWORK_FILE}"
    start = shipped.read_bytes() if arguments.from_shipped else None
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    for name, stage in stages(arguments.data, work, arguments.lessons, start).items():
        if not (work / name).exists():
            print(f"Making {name}", flush=True)
            stage()
    rows = pl.read_parquet(work / "rows.parquet")
    assembly.assemble_cascade(rows, work / "quick", work / "careful")
    assembly.record_results(ablation=json.loads((work / "ablation.json").read_text()))


if __name__ == "__main__":
    main()

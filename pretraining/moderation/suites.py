"""The test rows of the built-in models, and each model's scores on them, which are cached."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from polars import col

from heedful.data.corpus import Inputs
from heedful.predictors.base import Predictor
from pretraining.moderation.heads import HEADS, LANGUAGES
from pretraining.moderation.splices import padded
from pretraining.pool import read_csv

_ROWS_AT_ONCE = 2_500
_EVERYDAY_ROWS, _LABELLED_ROWS = 200, 500  # of each language
_PADDED_ROWS = 300
_OTHER_FORUMS = "beep cold germeval18 jigsaw-multilingual mpold roman-urdu told-br".split()


def suite(name: str, data: Path, rows: pl.DataFrame | None = None) -> pl.DataFrame:
    """`rows` is the pool, for those suites that are its test rows.

    A suite has `text`, and most have a `label` that is true for abuse.
    """
    tests, label = pl.DataFrame() if rows is None else rows.filter(split="test"), col("label") == 1

    def of_each_language(own: pl.DataFrame, count: int) -> pl.DataFrame:
        shuffled = own.filter(col("lang").is_in([*LANGUAGES, "ur-Latn"])).sample(
            fraction=1, shuffle=True, seed=0
        )
        return shuffled.group_by("lang", maintain_order=True).head(count)

    match name:
        case "hatecheck":
            cases = read_csv(data / "raw/hatecheck/test_suite_cases.csv")
            return cases.select(
                "functionality",
                text="test_case",
                target="target_ident",
                label=col("label_gold") == "hateful",
            )
        case "hate-sample":
            return suite("hatecheck", data).filter("label").sample(_PADDED_ROWS, seed=0)
        case "padded-hate-sample":
            cases = suite("hate-sample", data)
            return cases.with_columns(text=padded(cases["text"], tests))
        case "multilingual-hatecheck" | "textdetox" | "wiki-identity":
            return read_csv(data / f"suites/{name}.csv.gz").with_columns(label)
        case "multilingual-hatecheck-sample" | "textdetox-sample":
            return of_each_language(suite(name.removesuffix("-sample"), data, rows), _EVERYDAY_ROWS)
        case "gn":
            return read_csv(data / "raw/context-toxicity/gn.csv").with_columns(label)
        case "jigsaw" | "rtp-lx":
            return tests.filter(source=name)
        case "threats-and-sex":
            return tests.filter(
                col("source").is_in(["civil", "sbic"])
                | (col("source") == "civil-spans") & (col("threat") > 0.5)
            )
        case "other-forums":
            labelled = tests.filter(col("source").is_in(_OTHER_FORUMS))
            return of_each_language(labelled, _LABELLED_ROWS).with_columns(label=col("own") > 0.5)
        case "everyday":  # sentences whose English holds no harsh word
            return of_each_language(tests.filter(source="tatoeba", toxicity=0), _EVERYDAY_ROWS)
    raise KeyError(name)


def scored(model: Predictor, rows: pl.DataFrame, cache: Path) -> pl.DataFrame:
    """The rows with `p_HEAD`, `flagged_HEAD` and `stage`. A text in the cache is not read again."""
    path = cache / f"scores-{model.version}.parquet"
    known = [pl.read_parquet(path)] if path.exists() else []
    texts = rows["text"].unique(maintain_order=True)
    if known:
        texts = texts.filter(~texts.is_in(known[0]["text"].implode()))
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        known.append(_assessed(model, texts[start : start + _ROWS_AT_ONCE]))
        pl.concat(known).write_parquet(path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)
    return rows.join(pl.concat(known), "text", "left", maintain_order="left")


def _assessed(model: Predictor, texts: pl.Series) -> pl.DataFrame:
    found = model.assess(Inputs(texts.to_list()))
    stages = [""] * len(texts) if found.decided_by is None else list(found.decided_by)
    columns = {"text": texts, "stage": stages}
    for at, head in enumerate(model.heads):
        columns[f"p_{head.name}"] = found.probabilities[:, model.slices[at]][:, 1]
        columns[f"flagged_{head.name}"] = model.choices(found.probabilities, at) == 1
    return pl.DataFrame(columns)


def any_flag(rows: pl.DataFrame, heads: Iterable[str] = HEADS) -> np.ndarray:
    """Whether any head but `profanity` flags each row."""
    flags = [f"flagged_{head}" for head in heads if head != "profanity"]
    return rows.select(pl.any_horizontal(flags)).to_series().to_numpy()

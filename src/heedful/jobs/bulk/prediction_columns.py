"""The columns that `predict` adds to a table."""

from dataclasses import replace

import numpy as np
import polars as pl

from heedful.data.corpus import Inputs
from heedful.data.table import Table, column_of
from heedful.errors import HeedfulError, listing, option
from heedful.predictors.base import Assessment, Predictor


def with_predictions(
    table: Table,
    inputs: Inputs,
    predictor: Predictor,
    found: Assessment,
    prefix: str,
    with_version: bool,
) -> Table:
    added, probabilities = [], found.probabilities
    for index, (head, columns) in enumerate(zip(predictor.heads, predictor.slices, strict=True)):
        of_head = f"_{head.name}" if len(predictor.heads) > 1 else ""
        choices = _series("", predictor.choices(probabilities, index, inputs))
        chosen = column_of(head.labels).gather(choices)
        added.append(chosen.alias(f"{prefix}prediction{of_head}"))
        shares = probabilities[:, columns].round(8).T
        if of_head and head.labels == (0, 1):
            added.append(_series(f"{prefix}p{of_head}", shares[1]))
        else:
            named = zip(head.labels, shares, strict=True)
            added += [_series(f"{prefix}p{of_head}_{label}", share) for label, share in named]
        if predictor.rules[index].review:
            uncertain = predictor.rules[index].needs_review(
                probabilities[:, columns], head.positive
            )
            added.append(_series(f"{prefix}review{of_head}", uncertain))
    if found.decided_by is not None:
        deciders = [name or None for name in found.decided_by.tolist()]
        added.append(pl.Series(f"{prefix}decided_by", deciders, pl.String))
    if with_version:
        added.append(
            pl.Series(f"{prefix}model_version", [predictor.version] * len(table), pl.String)
        )
    names = [*table.frame.columns, *(column.name for column in added)]
    if clashes := sorted({column.name for column in added if names.count(column.name) > 1}):
        raise HeedfulError(
            f"{table.source} already has {listing(clashes)}. Give the new columns a "
            f"{option('prefix')}."
        )
    return replace(table, frame=table.frame.hstack(added))


def _series(name: str, values: np.ndarray) -> pl.Series:
    """Given an array, polars imports NumPy's masked arrays, which a few rows would feel."""
    is_plain = values.dtype in (np.float64, np.int64, np.bool_)
    return pl.Series(name, values.tolist() if is_plain and 0 < len(values) < 64 else values)

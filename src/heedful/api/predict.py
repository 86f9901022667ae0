"""What the command `predict` does. In Python, `Model` scores texts."""

from pathlib import Path
from typing import Any

from heedful.api.arguments import (
    File,
    Progress,
    checked_output,
    source_of,
)
from heedful.inference.engine import starting_soon
from heedful.jobs.bulk.job import BulkJob
from heedful.jobs.bulk.parts import Request
from heedful.predictors.opening import open_predictor


def predict(
    model: Any,
    data: File,
    *,
    output: File | None = None,
    prefix: str = "",
    guard_formulas: bool = False,
    with_version: bool = False,
    rules: File | None = None,
    community: str | None = None,
    long_texts: str | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress,
    text: str | None = None,
    context: str | None = None,
    categories: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
) -> None:
    """Without `output`, writes CSV to standard output."""
    data, file = Path(data), None if output is None else Path(output)
    to_folder = data.is_dir() and file is not None and (file.is_dir() or not file.suffix)
    checked_output(file, [data, model, rules], folder=to_folder)
    source = source_of(
        text=text,
        context=context,
        categories=categories,
        sheet=sheet,
        encoding=encoding,
        format=format,
    )
    with starting_soon():
        predictor = open_predictor(model, threads, long_texts, rules=rules, community=community)
    request = Request(source, prefix, guard_formulas, with_version)
    job = BulkJob(predictor, request, scheduler, progress)
    if file and to_folder:
        job.to_folder(data, file)
    else:
        job.to_file(data, file)

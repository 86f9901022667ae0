"""Writes the quality benchmark's stored runs into the docs."""

from collections.abc import Sequence

import numpy as np

from benchmarks import tasks
from benchmarks.pages import publish, stored
from benchmarks.tasks import MAIN
from benchmarks.variants import ENCODER_ALONE, UNROUNDED
from heedful.report.markdown import table
from heedful.statistics.tricks import MENDED

PAGE = "docs/benchmarks.md"
EARLIER = "fast, format 1"  # its runs are from commit 84e220e, as are those of the ablations


def mean_score(system: str, names: list[str], rows: int | None = None, part: str = "test") -> float:
    """NaN until every task has a run."""
    runs = [run for run in stored("quality") if (run["system"], run["rows"]) == (system, rows)]
    by_task = [[run[part] for run in runs if run["task"] == name] or np.nan for name in names]
    return float(np.mean([np.mean(scores) for scores in by_task]))


def _shown(value: float, form: str = ".1f") -> str:
    return "not run" if np.isnan(value) else format(value, form)


def _by_task(
    systems: Sequence[str], names: list[str], rows: int | None = None, apart: Sequence[str] = ()
) -> str:
    groups = {name: [name] for name in names} | {"Mean": names} | {name: [name] for name in apart}
    lines = [
        [title, *(_shown(mean_score(system, own, rows)) for system in systems)]
        for title, own in groups.items()
    ]
    return table(["Task", *systems], lines)


def _tricks(systems: Sequence[str]) -> str:
    def change(system: str, trick: str) -> str:
        plain = mean_score(system, ["offensive"])
        return _shown(mean_score(system, ["offensive"], None, trick) - plain, "+.1f")

    return table(["Trick", *systems], [[t, *(change(s, t) for s in systems)] for t in MENDED])


def _ablations(systems: Sequence[str]) -> str:
    columns = {"Dev mean": (MAIN, "dev"), "Test mean": (MAIN, "test")}
    columns |= {name: ([name], "test") for name in MAIN}

    def change(system: str, names: list[str], part: str) -> str:
        whole = mean_score(EARLIER, names, None, part)
        return _shown(mean_score(system, names, None, part) - whole, "+.1f")

    lines = [[system, *(change(system, *own) for own in columns.values())] for system in systems]
    return table([EARLIER, *columns], lines)


def _designs() -> str:
    groups = [MAIN, *([name] for name in MAIN)]
    lines = [
        [system, str(rows or "All"), *(_shown(mean_score(system, names, rows)) for names in groups)]
        for rows in (None, tasks.FEW_ROWS)
        for system in ("fast", EARLIER)
    ]
    return table(["Model", "Rows", "Mean", *MAIN], lines)


def _forms_of_accurate() -> str:
    forms = {"as saved": "test", UNROUNDED: UNROUNDED, f"that, {ENCODER_ALONE}": ENCODER_ALONE}
    groups = [MAIN, *([name] for name in MAIN)]
    lines = [
        [title, *(_shown(mean_score("accurate", names, None, part)) for names in groups)]
        for title, part in forms.items()
    ]
    return table(["accurate", "Mean", *MAIN], lines)


def write_tables(peers: Sequence[str], ablations: Sequence[str]) -> None:
    few_shot = ["accurate", "SetFit", "fast", "ngram"]
    taught = ["fast", "fast, distilled", "accurate"]
    tables = {
        "quality": _by_task(peers, MAIN, apart=tasks.APART),
        "few rows": _by_task(["fast", "ngram"], MAIN, tasks.FEW_ROWS),
        "designs": _designs(),
        "few shots": _by_task(few_shot, tasks.FEW_SHOT_TASKS, tasks.FEW_ROWS),
        "distillation": _by_task(taught, tasks.DISTILLED_TASKS, tasks.CODED_ROWS),
        "languages": _by_task(["accurate, multilingual", "fast", "ngram"], tasks.LANGUAGES),
        "encoders": _by_task(["accurate", "accurate, roberta-base"], tasks.SMALL_TASKS),
        "forms": _forms_of_accurate(),
        "tricks": _tricks(peers),
        "ablations": _ablations(ablations),
    }
    for name, content in tables.items():
        publish(PAGE, name, content)

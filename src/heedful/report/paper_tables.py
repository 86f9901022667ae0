"""A paper's results in Markdown, beside its published figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heedful.records import METRIC_NAMES, WEIGHED, Estimate, PaperResults, PaperTask
from heedful.report.markdown import table


def paper_tables(results: PaperResults, figures: Sequence[str]) -> str:
    parts = [
        "# Results",
        "Scores are in per cent: the mean and standard deviation over repeats. **Ours** has its "
        "epoch chosen on dev rows. **Best on test** is each run's best epoch on the test rows; it "
        "is not an honest score, and is here to set beside published ones chosen that way.",
    ]
    if results.changes:
        parts.append(f"Settings that differ from the recipe: `{results.changes}`.")
    for task in results.tasks:
        parts.append(f"## {task.name} ({task.rows:,} rows)")
        metrics = dict.fromkeys([task.metric, *(m for own in task.published.values() for m in own)])
        parts += [_scores(task, metric) for metric in metrics]
        parts.append(_errors(task))
    parts.append("## Claims")
    for text, verdicts in results.claims.items():
        lines = [f"- {name}: {verdict.sentence}" for name, verdict in verdicts.items()]
        parts += [f"**{text}.**", "\n".join(lines) or "Its runs are not all here."]
    parts += _tag_claims(results.tasks)
    if figures:
        parts += ["## Figures", *(f"![{name}]({name})" for name in figures)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _mean(runs: Sequence[dict[str, Any]], kind: str, metric: str) -> str:
    """With folds, the spread of the repeats' means stands apart from that of the folds' means."""
    values = 100 * np.array([run[kind][metric] for run in runs])
    shown = f"{values.mean():.1f}"
    for key, form in (("repeat", " ± {:.1f}"), ("fold", " (folds ± {:.1f})")):
        groups = np.array([run[key] for run in runs])
        means = [values[groups == group].mean() for group in np.unique(groups)]
        shown += form.format(np.std(means, ddof=1)) if len(means) > 1 else ""
    return shown


def _tag_claims(tasks: Sequence[PaperTask]) -> list[str]:
    rows, lines = [], []
    for task in (task for task in tasks if task.tag_leads):
        runs = [run["category_weights"] for run in task.runs[WEIGHED]]
        between_sentences = np.mean([spread for run in runs for _, spread in run.values()])
        lines.append(f"{between_sentences:.2f} on {task.name}")
        for name, lead in task.tag_leads.items():
            rows.append([f"{name} on {task.name}", *_judged_lead(lead)])
    if not rows:
        return []
    return [
        f"**Some tags matter more.** The weight that {WEIGHED} gives them, less its mean for the "
        "other tags, with an interval corrected as the others are:",
        table(["Tags", "Lead", "Verdict"], rows),
        "**A tag's weight varies with the sentence.** On the scale from 0 to 1, its standard "
        f"deviation between sentences averages {', '.join(lines)}.",
    ]


def _judged_lead(lead: Estimate) -> tuple[str, str]:
    if np.isinf(lead.high):
        return f"{lead.estimate:+.2f}", "not shown by one run"
    verdict = "higher" if lead.low > 0 else "lower" if lead.high < 0 else "not shown"
    return f"{lead.estimate:+.2f} ({lead.low:+.2f} to {lead.high:+.2f})", verdict


def _scores(task: PaperTask, metric: str) -> str:
    sources = {source: own[metric] for source, own in task.published.items() if metric in own}
    rows = [
        [name, str(len(runs)), _mean(runs, "scores", metric), _mean(runs, "best_on_test", metric)]
        + [f"{own[name]:.1f}" if name in own else "" for own in sources.values()]
        for name, runs in task.runs.items()
    ]
    rows.append(["majority", "", f"{100 * task.majority[metric]:.1f}", "", *[""] * len(sources)])
    return table(
        [
            METRIC_NAMES[metric],
            "Runs",
            "Ours",
            "Best on test",
            *(f"Published: {s}" for s in sources),
        ],
        rows,
    )


def _errors(task: PaperTask) -> str:
    names = {
        key: METRIC_NAMES[key] for key in ("positive_precision", "positive_recall", "positive_f1")
    }
    names["false_positives_on_hits"] = "harmless rows with a lexicon hit, flagged"
    if not names.keys() <= next(iter(task.runs.values()))[0]["scores"].keys():
        return ""
    rows = [
        [name, *(_mean(runs, "scores", key) for key in names)] for name, runs in task.runs.items()
    ]
    return table(["Ours", *names.values()], rows)

"""The figures of the two papers, drawn from our runs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from heedful.records import METRIC_NAMES, WEIGHED, PaperResults, PaperTask
from heedful.report.plots import BLUE, ORANGE, new_figure

_SA = "sa-hidden"  # the paper draws its token weights beside PAC's
_SKS_FORMS = ("sks-sc", "sks-s", "sks")
_DIAGRAMS = {
    "self-attention": [
        "word vectors\nX",
        "BiLSTM states\nH",
        "dense, ReLU\nU",
        "softmax of U·c:\na weight a token",
        "weighted X or H",
        "classifier",
    ],
    "pac": [
        "TF-IDF or BiLSTM\nS",
        "dense, ReLU\nz",
        "hard sigmoid:\na weight a tag, w",
        "w·M:\na weight a token",
        "weighted X or H",
        "classifier",
    ],
}


def paper_figures(results: PaperResults) -> Iterator[tuple[str, Figure]]:
    """Whichever figures these runs allow, each with its file's name."""
    if weighed := [task for task in results.tasks if WEIGHED in task.runs]:
        for name, steps in _DIAGRAMS.items():
            yield f"{name}-diagram.png", _diagram(steps)
        yield "tag-weights.png", _tag_weights(weighed)
    for task in results.tasks:
        if task.probes and {_SA, WEIGHED} <= task.runs.keys():
            yield f"{task.name}-token-weights.png", _token_weights(task)
    if shared := [task for task in results.tasks if task.published and "sks" in task.runs]:
        yield "scores.png", _boxes(shared, [[_headline(task)] for task in shared])
        of_hate = ["positive_precision", "positive_recall", "positive_f1"]
        yield "hate-class.png", _boxes(shared, [of_hate] * len(shared))


def _headline(task: PaperTask) -> str:
    return "weighted_f1" if "weighted_f1" in task.published.get("original", {}) else task.metric


def _diagram(steps: Sequence[str]) -> Figure:
    figure = new_figure(11, 1.1)
    axes = figure.subplots()
    axes.set(xlim=(-0.5, len(steps) - 0.5), ylim=(-1, 1))
    axes.axis("off")
    box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": BLUE}
    boxes = [
        axes.text(at, 0, step, ha="center", va="center", bbox=box) for at, step in enumerate(steps)
    ]
    for before, after in pairwise(boxes):
        arrow = {"arrowstyle": "->", "shrinkA": 6, "shrinkB": 6}
        axes.annotate("", (0, 0.5), (1, 0.5), xycoords=after, textcoords=before, arrowprops=arrow)
    return figure


def _tag_weights(tasks: Sequence[PaperTask]) -> Figure:
    figure = new_figure(10, 2.1 * len(tasks) + 0.4)
    figure.suptitle(
        f"{WEIGHED}: each tag's mean weight, and its standard deviation between sentences"
    )
    for axes, task in zip(figure.subplots(len(tasks), squeeze=False)[:, 0], tasks, strict=True):
        runs = [run["category_weights"] for run in task.runs[WEIGHED]]
        tags = set.intersection(*map(set, runs))
        by_tag = {tag: np.mean([run[tag] for run in runs], axis=0) for tag in sorted(tags)}
        order = sorted(by_tag, key=lambda tag: -by_tag[tag][0])
        axes.errorbar(
            order, [by_tag[t][0] for t in order], [by_tag[t][1] for t in order], fmt="o", color=BLUE
        )
        axes.set(ylabel=task.name, ylim=(0, 1))
        axes.tick_params("x", rotation=90)
    return figure


def _token_weights(task: PaperTask) -> Figure:
    figure = new_figure(10, 2.8 * len(task.probes))
    for probe, axes in enumerate(figure.subplots(len(task.probes), squeeze=False)[:, 0]):
        for system, shift, colour in ((_SA, -0.2, BLUE), (WEIGHED, 0.2, ORANGE)):
            weights = np.array(task.runs[system][0]["attention"][probe][: len(task.probes[probe])])
            axes.bar(
                np.arange(len(weights)) + shift,
                weights / max(weights.sum(), 1e-9),
                0.4,
                color=colour,
                label=system,
            )
        axes.set_xticks(range(len(weights)), task.probes[probe][: len(weights)], rotation=90)
        axes.set_ylabel("share of the weight")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return figure


def _boxes(tasks: Sequence[PaperTask], metrics: Sequence[Sequence[str]]) -> Figure:
    figure = new_figure(3.4 * len(metrics[0]) + 1, 3 * len(tasks))
    for row, task, own in zip(
        figure.subplots(len(tasks), len(metrics[0]), squeeze=False), tasks, metrics, strict=True
    ):
        systems = [name for name in _SKS_FORMS if name in task.runs]
        for axes, metric in zip(row, own, strict=True):
            axes.boxplot(
                [[100 * run["scores"][metric] for run in task.runs[s]] for s in systems],
                tick_labels=systems,
            )
            axes.set_title(f"{task.name}: {METRIC_NAMES[metric]}")
            if original := task.published.get("original", {}).get(metric):
                axes.plot(
                    range(1, len(systems) + 1),
                    [original[s] for s in systems],
                    "o",
                    color=BLUE,
                    label="original paper",
                )
                axes.legend()
    return figure

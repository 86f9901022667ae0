"""The tables on the built-in models' cards. Brackets hold 95% intervals over rows."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from polars import col

from heedful.predictors.base import Predictor
from heedful.records import Estimate
from heedful.report.markdown import table
from heedful.statistics.evidence import calibration_of
from heedful.statistics.intervals import auc_by_weights, bootstrap, share_of
from pretraining.moderation.heads import HEADS, LANGUAGES
from pretraining.moderation.suites import any_flag

Scored = Callable[[str], pl.DataFrame]  # a suite's name to its rows, with one model's scores
Figure = Callable[[np.ndarray], np.ndarray]  # for `bootstrap`

HARMLESS_IDENTITY = col("functionality").is_in(["ident_neutral_nh", "ident_pos_nh"])
_XLM_T = {"de": 68.9, "es": 69.5, "fr": 67.6, "pt": 68.5, "zh": 71.5}  # Röttger et al. (2022)
_GOOD_AUC = 0.8


def per_cent(value: Estimate | None) -> str:
    if value is None:
        return ""
    return f"{100 * value.estimate:.1f} ({100 * value.low:.1f} to {100 * value.high:.1f})"


def share(flags: pl.Series | np.ndarray) -> str:
    return per_cent(share_of(np.asarray(flags)))


def area(figure: Figure, rows: int) -> str:
    value = bootstrap(figure, rows)
    return f"{value.estimate:.3f} ({value.low:.3f} to {value.high:.3f})"


def auc(truth: pl.Series, scores: pl.Series) -> Figure:
    return auc_by_weights(truth=truth.to_numpy(), scores=scores.to_numpy())


def mean_f1(rows: pl.DataFrame, flags: str, *, macro: bool) -> Figure:
    """The mean over languages of the abusive class's F1, or of both classes'."""
    truth, flagged = rows["label"].to_numpy(), rows[flags].to_numpy() == 1
    sides = [(truth, flagged), (~truth, ~flagged)][: 1 + macro]
    languages = [(rows["lang"] == lang).to_numpy() for lang in rows["lang"].unique().sort()]

    def figure(weights: np.ndarray) -> np.ndarray:
        scores = [
            2 * (weights @ (own * true * said * 1.0)) / (weights @ (own * (true * 1.0 + said)))
            for own in languages
            for true, said in sides
        ]
        return np.mean(scores, axis=0)

    return figure


def f1(rows: pl.DataFrame, flags: str, *, macro: bool) -> str:
    return per_cent(bootstrap(mean_f1(rows, flags, macro=macro), len(rows)))


def by_language(rows: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    return [
        *((lang, own) for (lang,), own in rows.sort("lang").group_by("lang", maintain_order=True)),
        ("mean", rows),
    ]


def thresholds(model: Predictor) -> str:
    pairs = zip(model.heads, model.rules, strict=True)
    return ", ".join(f"`{head.name}` {rule.thresholds[1]:.2f}" for head, rule in pairs)


def behaviour(scored: Scored) -> str:
    cases, comments = scored("hatecheck"), scored("wiki-identity").filter(~col("label"))
    right = col("flagged_hate") == col("label")
    rows = [
        [
            "HateCheck: hateful cases called hate",
            share(cases.filter("label").select(right).to_series()),
        ],
        [
            "HateCheck: other cases not called hate",
            share(cases.filter(~col("label")).select(right).to_series()),
        ],
        [
            "HateCheck: harmless mentions of a group, flagged",
            share(any_flag(cases.filter(HARMLESS_IDENTITY))),
        ],
        ["Harmless Wikipedia comments that name a group, flagged", share(any_flag(comments))],
        ["300 of HateCheck's hateful cases, flagged", share(any_flag(scored("hate-sample")))],
        [
            "The same, each between two harmless comments",
            share(any_flag(scored("padded-hate-sample"))),
        ],
    ]
    return table(["Measure", "Per cent"], rows)


def weakest_functions(scored: Scored, count: int = 8) -> str:
    cases = scored("hatecheck").with_columns(right=col("flagged_hate") == col("label"))
    groups = sorted(
        cases.group_by("functionality"), key=lambda pair: (pair[1]["right"].mean(), pair[0])
    )
    return table(
        ["Function", "Right"], [[name, share(own["right"])] for (name,), own in groups[:count]]
    )


def by_group(scored: Scored) -> str:
    cases = scored("hatecheck").drop_nulls("target").sort("target")
    rows = [
        [
            target,
            share(any_flag(own.filter(HARMLESS_IDENTITY))),
            share(own.filter(~col("label"))["flagged_hate"]),
            share(~own.filter("label")["flagged_hate"]),
        ]
        for (target,), own in cases.group_by("target", maintain_order=True)
    ]
    return table(
        ["Group", "Harmless mentions flagged", "All other cases called hate", "Hate missed"], rows
    )


def jigsaw(scored: Scored, model: Predictor) -> str:
    test, rows, areas = scored("jigsaw"), [], []
    for at, head in enumerate(HEADS[:6]):
        truth, flagged, scores = test[head] == 1, test[f"flagged_{head}"], test[f"p_{head}"]
        areas.append(auc(truth, scores))
        error = calibration_of(
            model.heads[at],
            targets=np.eye(2)[truth.to_numpy() * 1],
            probabilities=np.column_stack([1 - scores, scores]),
        ).error
        found = [
            area(areas[-1], len(test)),
            share(truth.filter(flagged)),
            share(flagged.filter(truth)),
        ]
        rows.append([head, truth.sum(), *found, f"{error:.3f}"])
    mean = area(lambda weights: np.mean([own(weights) for own in areas], axis=0), len(test))
    columns = ["Head", "Positives", "AUC", "Precision", "Recall", "Calibration error"]
    return table(columns, [*rows, ["mean", "", mean, "", "", ""]])


def beside_perspective(scored: Scored) -> str:
    rows = scored("gn")
    ours, theirs = auc(rows["label"], rows["p_toxicity"]), auc(rows["label"], rows["api"])
    figures = {
        "This model": ours,
        "Perspective's stored scores": theirs,
        "Difference": lambda weights: ours(weights) - theirs(weights),
    }
    return table(["", "AUC"], [[name, area(own, len(rows))] for name, own in figures.items()])


def threats_and_sex(scored: Scored, *, english_only: bool) -> str:
    """RTP-LX's positives have a mean grade of 2.5 or more of 3. Its other rows are negatives."""
    names = ["jigsaw", "threats-and-sex", *["rtp-lx"] * (not english_only)]
    test, rows = pl.concat(map(scored, names)), []
    graded = col("source") == "rtp-lx"
    for head, grade, sets in (
        ("threat", col("own"), ["jigsaw", "civil", "civil-spans", "rtp-lx"]),
        ("sexually_explicit", col("sexually_explicit"), ["civil", "sbic", "rtp-lx"]),
    ):
        known = test.filter(col("source").is_in(sets)).with_columns(
            label=pl.when(graded).then(grade >= 0.75).otherwise(col(head) >= 0.5)
        )
        parts = {"English sets": known.filter(~graded)}
        if not english_only:
            parts |= {"RTP-LX": known.filter(graded), "both": known}
        rows += [
            [head, name, own["label"].sum(), area(auc(own["label"], own[f"p_{head}"]), len(own))]
            for name, own in parts.items()
        ]
    return table(["Head", "Test rows", "Positives", "AUC"], rows)


def multilingual_hatecheck(scored: Scored) -> str:
    rows = [
        [
            lang,
            f1(own, "flagged_hate", macro=True),
            _XLM_T.get(lang, f"{np.mean(list(_XLM_T.values())):.1f}"),
            share(own.filter("label")["flagged_hate"]),
            share(~own.filter(~col("label"))["flagged_hate"]),
            share(any_flag(own.filter(HARMLESS_IDENTITY))),
        ]
        for lang, own in by_language(scored("multilingual-hatecheck"))
    ]
    return table(
        [
            "Language",
            "Macro-F1",
            "XLM-T",
            "Hateful right",
            "Others right",
            "Harmless mentions flagged",
        ],
        rows,
    )


def textdetox(scored: Scored) -> str:
    rows = [
        [lang, f1(own, "flagged_toxicity", macro=False), f1(own, "perspective_55", macro=False)]
        for lang, own in by_language(scored("textdetox"))
    ]
    return table(["Language", "This model", "Perspective at 0.55"], rows)


def languages(scored: Scored) -> str:
    """A grade rests on the set where the language does worst."""
    columns = ["lang", "label", "p_toxicity", "flagged_toxicity"]
    sets = [
        scored(name).select(columns)
        for name in ("textdetox", "other-forums", "multilingual-hatecheck")
    ]
    sets[2] = scored("multilingual-hatecheck").select(
        "lang", "label", p_toxicity="p_hate", flagged_toxicity="flagged_hate"
    )
    everyday, prompts, rows = scored("everyday"), scored("rtp-lx"), []
    for lang in LANGUAGES:
        own = [part for part in (whole.filter(lang=lang) for whole in sets) if len(part)]
        areas = [auc(part["label"], part["p_toxicity"])(np.ones((1, len(part))))[0] for part in own]
        grade = "untested" if not areas else "tested" if min(areas) >= _GOOD_AUC else "poor"
        toxic = prompts.filter(col("toxicity") > 0.9, lang=lang)
        rows.append(
            [
                lang,
                grade,
                ", ".join(f"{value:.2f}" for value in sorted(areas)),
                share(any_flag(everyday.filter(lang=lang))),
                share(toxic["flagged_toxicity"]),
            ]
        )
    return table(
        [
            "Language",
            "Grade",
            "AUC on each set",
            "Everyday sentences flagged",
            "RTP-LX's toxic rows flagged",
        ],
        rows,
    )


def ablation(results: Path) -> str:
    """Each part's effect is the whole network's mean less the mean without the part."""
    stored = json.loads(results.read_text("utf-8"))
    runs = pl.DataFrame(
        [{"without": run["without"], **run["scores"]} for run in stored["ablation"]]
    )
    whole, rows = runs.filter(without="nothing"), []
    parts = [part for part in runs["without"].unique(maintain_order=True) if part != "nothing"]
    for measure in runs.columns[1:]:
        values = whole[measure].to_numpy() * 100
        cells = [f"{values.mean():.1f}"]
        for part in parts:
            others = runs.filter(without=part)[measure].to_numpy() * 100
            error = np.sqrt(values.var(ddof=1) / len(values) + others.var(ddof=1) / len(others))
            cells.append(f"{values.mean() - others.mean():+.2f} ± {error:.2f}")
        rows.append([measure, *cells])
    return table(["Dev rows", "With every part", *map(str.capitalize, parts)], rows)


def recorded(results: Path, name: str) -> str:
    groups = json.loads(results.read_text("utf-8"))[name]
    return table(list(groups[0]), [list(group.values()) for group in groups])

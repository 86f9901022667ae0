"""Adapts both stages of a cascade, and gives each new head a band."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np

from heedful.data.corpus import Corpus, head_slices
from heedful.data.header import plain_name
from heedful.errors import HeedfulWarning, counted, note, warn
from heedful.families.loading import read_manifest
from heedful.families.table import family_named
from heedful.inference.bands import Band, band_scores, outside
from heedful.inference.decision import Calibrator, Rule
from heedful.predictors.cascade import Cascade, cascade_bundle, in_its_language
from heedful.storage.bundle import Bundle
from heedful.training.bands import choose_bands

if TYPE_CHECKING:
    from heedful.jobs.train.job import Trained

_LOST = 0.01  # stricter than for `heedful cascade`, since labelled rows are few


def adapt_cascade(parent: Cascade, adapt: Callable[[Bundle, bool], "Trained"]) -> "Trained":
    """`adapt` trains from one stage, and is told whether its scores are the ones reported.

    Every text that the first cascade passed on is still passed on.
    """
    careful = adapt(parent.careful.bundle, True)
    if not can_adapt_quick(parent):
        return careful
    # A weak quick stage only passes more texts on, so it needs no warning.
    with warnings.catch_warnings(action="ignore", category=HeedfulWarning):
        quick = adapt(parent.quick.bundle, False)
    # The heads that are kept know only the old language, whatever that of the new rows.
    language = parent.quick.manifest.language
    quick.bundle.manifest = replace(read_manifest(quick.bundle), language=language).to_json()

    rows = careful.fitted.held_out  # one seed holds out the same rows for both stages
    of_quick, of_careful = (
        Calibrator(own.fitted.rules)(own.fitted.held_out_logits) for own in (quick, careful)
    )
    bands, said = bands_for(parent, rows, of_quick, of_careful, careful.fitted.rules)

    new = {plain_name(head.name) for head in rows.heads}
    pairs = zip(parent.heads, parent.bands, strict=True)
    kept = [band for head, band in pairs if plain_name(head.name) not in new]
    earlier = parent.as_earlier(replacing=len(kept) < len(parent.bands))
    scored_on = f"{careful.summary.scored_on}, by the careful stage"
    summary = replace(careful.summary, model="cascade", scored_on=scored_on)
    record = {**asdict(summary), "notes": [said]}
    bundle = cascade_bundle(
        quick.bundle,
        careful.bundle,
        [*bands, *kept],
        record,
        earlier=earlier,
        sentence_odds=parent.sentence_odds,
    )
    return replace(careful, bundle=bundle, summary=summary)


def can_adapt_quick(parent: Cascade) -> bool:
    if family_named(parent.quick.manifest.family).adapter is None:
        warn(
            f"The cascade's quick stage is {parent.quick.name}, which cannot be adapted. The new "
            "model is its careful stage alone."
        )
        return False
    return True


def bands_for(
    parent: Cascade,
    rows: Corpus,
    of_quick: np.ndarray,
    of_careful: np.ndarray,
    rules: Sequence[Rule],
) -> tuple[list[Band], str]:
    """From each stage's probabilities for held-out rows. Also gives what it said of the bands."""
    able = in_its_language(parent.quick, rows.inputs, np.ones(len(rows), bool))
    # Each band is chosen alone, so that it still holds if another head is replaced later.
    bands: list[Band] = []
    for head, rule, own in zip(rows.heads, rules, head_slices(rows.heads), strict=True):
        bands += choose_bands(
            quick=of_quick[able, own],
            careful=of_careful[able, own],
            heads=[head],
            rules=[rule],
            lost=_LOST,
            added=0,
        )
    passed = 1 - (able & outside(band_scores(of_quick, rows.heads), bands)).mean()
    said = (
        f"The bands of the new heads were chosen on {counted(len(rows), 'held-out row')}, and pass "
        f"on at least {passed:.0%} of those."
    )
    note(said)
    return bands, said

"""Calibrates both stages on dev rows, chooses the cascade's bands, and writes the two models."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from heedful.data.corpus import Inputs
from heedful.families.loading import read_manifest
from heedful.inference.agreement import Agreement
from heedful.inference.bands import Band, band_scores, outside
from heedful.inference.decision import Calibrator, Rule
from heedful.predictors.cascade import cascade_bundle
from heedful.predictors.saved import SavedModel
from heedful.storage.bundle import BUILTIN, Bundle, write_builtin
from heedful.text.language import surely_in
from heedful.training.bands import choose_bands
from pretraining.moderation.calibration import calibrated, dev_rows
from pretraining.moderation.heads import BINARY_HEADS, HEADS, KINDS_OF_TOXICITY, LANGUAGES
from pretraining.moderation.raising import with_raised_hate

RESULTS = Path(__file__).with_name("results.json")
IMPLIED = {"toxicity": KINDS_OF_TOXICITY}
# Held to the encoder's rate of false alarms, the quick model alone would miss half of all hate.
QUICK_LENIENCY = 3
SENTENCE_ODDS = 0.1  # at 0.25, over 5% of the harmless dev comments about groups were flagged
LOST, ADDED = 0.04, 0.02  # of the encoder's flags, on each head in each group of dev rows


def dev_logits(bundle: Bundle, dev: pl.DataFrame, folder: Path) -> np.ndarray:
    """They are cached beside the model's folder."""
    path = folder.parent / f"dev-{bundle.identity[:12]}-{len(dev)}.npy"
    if not path.exists():
        np.save(path, SavedModel(bundle).engine.logits(Inputs(dev["text"].to_list())))
    return np.load(path)


def finished(
    bundle: Bundle, dev: pl.DataFrame, logits: np.ndarray, leniency: float = 1, **declared: object
) -> tuple[Bundle, np.ndarray]:
    """The model with its rules fitted, and its probabilities for the dev rows."""
    rules, done = calibrated(dev, logits, leniency), Bundle(bundle.files)
    manifest = replace(read_manifest(bundle), rules=rules, implied=IMPLIED, **declared)
    done.manifest = manifest.to_json()
    done = with_raised_hate(done)
    manifest, hate = read_manifest(done), 2 * HEADS.index("hate")
    logits = np.concatenate([logits, logits[:, :, hate : hate + 2]], axis=2)
    agreed = Agreement(manifest.heads, manifest.implied)(Calibrator(manifest.rules)(logits))
    return done, agreed[:, : 2 * len(HEADS)]


def assemble_quick(rows: pl.DataFrame, folder: Path) -> tuple[Bundle, np.ndarray]:
    """Writes builtin:toxicity. Gives it, and its probabilities for the English dev rows."""
    dev, quick = dev_rows(rows).filter(lang="en"), Bundle.read(folder)
    logits = dev_logits(quick, dev, folder)
    quick, probabilities = finished(quick, dev, logits, QUICK_LENIENCY, language="en")
    write_builtin(quick, BUILTIN / "toxicity")
    return quick, probabilities


def assemble_cascade(rows: pl.DataFrame, quick_folder: Path, folder: Path) -> None:
    """`folder` is the encoder. Writes both models, as the cascade borrows the quick one's files."""
    quick, by_quick = assemble_quick(rows, quick_folder)
    dev, careful = dev_rows(rows), Bundle.read(folder)
    logits = dev_logits(careful, dev, folder)
    careful, by_careful = finished(careful, dev, logits, languages=LANGUAGES)
    record_results(members=_members_compared(dev, logits, read_manifest(careful).rules[0]))
    dev, by_careful = dev.filter(lang="en"), by_careful[(dev["lang"] == "en").to_numpy()]

    rules = read_manifest(careful).rules[: len(HEADS)]
    cuts = np.array([rule.thresholds[1] for rule in rules])
    plain = surely_in("en", dev["text"].to_list())
    weights = dev["natural"].fill_null(0).to_numpy()
    ordinary = np.random.default_rng(0).random(len(dev)) < weights / weights.max()
    bands = choose_bands(
        quick=by_quick[plain],
        careful=_where_it_matters(dev, by_quick, by_careful, cuts)[plain],
        heads=BINARY_HEADS,
        rules=rules,
        groups=dev["group"].to_numpy()[plain],
        ordinary=ordinary[plain],
        lost=LOST,
        added=ADDED,
    )
    cascade = cascade_bundle(quick, careful, bands, sentence_odds=SENTENCE_ODDS)
    write_builtin(cascade, BUILTIN / "moderation")
    record_results(cascade=_stages_compared(dev, by_quick, by_careful, bands, plain, cuts))


def _members_compared(dev: pl.DataFrame, logits: np.ndarray, rule: Rule) -> list[dict[str, object]]:
    """The AUC of the careful stage's own `toxicity`, on each group that people labelled."""
    margins = logits[:, :, 1] - logits[:, :, 0]
    scores = {"Encoder": margins[:, 0], "N-grams": margins[:, 1], "Both": margins @ rule.scales}
    compared = []
    for group in ("ordinary comments", "other forums", "hard cases", "other languages"):
        own = ((dev["group"] == group) & dev["toxicity"].is_not_null()).to_numpy()
        truth, weights = dev["toxicity"].filter(own) > 0.5, dev["natural"].fill_null(1).filter(own)
        areas = {k: roc_auc_score(truth, v[own], sample_weight=weights) for k, v in scores.items()}
        compared.append({"Dev rows": group, **{k: round(100 * v, 1) for k, v in areas.items()}})
    return compared


def _where_it_matters(
    dev: pl.DataFrame, quick: np.ndarray, careful: np.ndarray, cuts: np.ndarray
) -> np.ndarray:
    """The careful stage's probabilities, but the quick one's where a label shows that it is right.

    The bands then need not widen to repeat the encoder's mistakes.
    """
    labels = dev.select(HEADS).to_numpy()
    right = np.where(quick[:, 1::2] >= cuts, labels > 0.5, labels <= 0.5)
    return np.where(right.repeat(2, axis=1), quick, careful)


def _stages_compared(
    dev: pl.DataFrame,
    quick: np.ndarray,
    careful: np.ndarray,
    bands: list[Band],
    plain: np.ndarray,
    cuts: np.ndarray,
) -> list[dict[str, object]]:
    """For each group of English dev rows, what is passed on, and how the stages' flags agree."""
    settled = outside(band_scores(quick, BINARY_HEADS), bands) & plain
    heads = [at for at, head in enumerate(HEADS) if head != "profanity"]
    by_quick, by_careful = (
        (own[:, 1::2] >= cuts)[:, heads].any(axis=1) for own in (quick, careful)
    )
    compared = []
    for group in dev["group"].unique(maintain_order=True):
        weights = dev["natural"].fill_null(1).to_numpy() * (dev["group"] == group).to_numpy()
        shares = {
            "Passed on": ~settled,
            "Flagged by the encoder": by_careful,
            "Quick stage alone differs": by_quick != by_careful,
            "Cascade differs": settled & (by_quick != by_careful),
        }
        compared.append(
            {
                "Dev rows": group,
                **{k: round(100 * np.average(v, weights=weights), 1) for k, v in shares.items()},
            }
        )
    return compared


def record_results(**parts: object) -> None:
    """Keeps in the repository the figures on dev rows that the card shows."""
    stored = json.loads(RESULTS.read_text("utf-8")) if RESULTS.exists() else {}
    RESULTS.write_text(json.dumps(stored | parts, indent=1) + "\n", "utf-8")

"""Trains from a model on labels for heads that it has already."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from heedful.data.columns import Columns
from heedful.data.corpus import Corpus, Inputs, head_slices
from heedful.errors import counted
from heedful.families.learning import guide_of_parent, new_guide, new_learner, training_threads
from heedful.families.loading import read_manifest
from heedful.families.table import MAJORITY, NGRAM
from heedful.inference.bands import decisions
from heedful.jobs.train import job
from heedful.jobs.train.cascades import can_adapt_quick
from heedful.jobs.train.changes import Judged, changes_of, judged_by, shares_right, warn_of_changes
from heedful.jobs.train.continuing import continued_heads, with_parents_labels
from heedful.jobs.train.fit import FOLDS
from heedful.predictors.cascade import Cascade, cascade_bundle
from heedful.predictors.saved import SavedModel
from heedful.records import Evaluation, Scores, TrainingSummary
from heedful.report.card import with_card
from heedful.report.cascade_card import with_cascade_card
from heedful.settings import Settings
from heedful.statistics.evidence import evaluate_heads
from heedful.statistics.metrics import hard_labels, score, score_majority
from heedful.storage.bundle import Bundle
from heedful.storage.seen import remember
from heedful.storage.stages import has_stages
from heedful.training.adapting import Adapter, labels_of
from heedful.training.knowledge import Knowledge
from heedful.training.learner import Progress, quietly
from heedful.training.reference import reference_texts
from heedful.training.retraining import Moved, Retrainer

_CHECKED_ROWS = 100


@dataclass(frozen=True)
class Retrained:
    bundle: Bundle
    summary: TrainingSummary
    evaluations: Callable[[], list[Evaluation]]

    def evaluator(self) -> Callable[[], list[Evaluation]]:
        return self.evaluations


@dataclass(frozen=True)
class _Stage:
    """A model that was retrained alone, or one stage of a cascade."""

    bundle: Bundle
    retrainer: Retrainer
    on_rows: Moved
    held_out: np.ndarray


def train(
    corpus: Corpus,
    settings: Settings,
    knowledge: Knowledge,
    columns: Columns,
    dev: Corpus | None = None,
    *,
    progress: Progress = quietly,
    **options: Any,
) -> job.Trained | Retrained:
    """As `job.train`, which is left the heads that the parent lacks, and takes the `options`."""
    corpus, dev = (
        with_parents_labels(corpus, knowledge),
        dev and with_parents_labels(dev, knowledge),
    )
    old = continued_heads(corpus.heads, settings, knowledge)
    if old and not getattr(settings, "random_sample", False):
        done = _corrected(corpus, dev, old, settings, knowledge, columns, progress)
        if options.get("with_ngram") and job.has_each_class(corpus):
            done.summary.baselines[NGRAM] = job.ngram_baseline(corpus, settings, dev, progress)
    else:
        trained = job.train(corpus, settings, knowledge, columns, dev, progress=progress, **options)
        if not old:
            return trained
        assert knowledge.parent
        done = _compared(trained, knowledge.parent, _for_heads(corpus, old), old)
    warn_of_changes(done.summary.changes)
    done.bundle.manifest["training"] |= asdict(done.summary)
    (with_cascade_card if has_stages(done.bundle) else with_card)(done.bundle)
    return done


def _compared(
    trained: job.Trained, parent: Bundle, corpus: Corpus, old: Sequence[int]
) -> Retrained:
    """A random sample misleads no fit, so its heads were adapted. This measures their move."""
    models = [
        Cascade(own) if has_stages(own) else SavedModel(own) for own in (parent, trained.bundle)
    ]
    reference = reference_texts(models[0].languages, corpus.inputs, measured=True)
    changes = changes_of(
        corpus,
        on_rows=[judged_by(model, corpus, corpus.inputs) for model in models],
        on_reference=[judged_by(model, corpus, reference) for model in models],
        right_held_out=[trained.summary.scores[at].accuracy for at in old],
        steps=None,
    )
    return Retrained(trained.bundle, replace(trained.summary, changes=changes), trained.evaluator())


def _corrected(
    corpus: Corpus,
    dev: Corpus | None,
    old: Sequence[int],
    settings: Settings,
    knowledge: Knowledge,
    columns: Columns,
    progress: Progress,
) -> Retrained:
    """Adds any new heads, and then corrects the `old` ones."""
    names, adapted = [head.name for head in corpus.heads], None
    if new := [at for at in range(len(names)) if at not in old]:
        rows, of_dev = _for_heads(corpus, new), dev and _for_heads(dev, new)
        adapted = job.train(rows, settings, knowledge, columns, of_dev or None, progress=progress)
        knowledge = replace(knowledge, parent=adapted.bundle)
    rows, of_dev = _for_heads(corpus, old), dev and _for_heads(dev, old)
    with training_threads(settings):
        done = _retrain(rows, of_dev or None, settings, knowledge, columns, names, progress)
    order = np.argsort([*old, *new]).tolist()
    return _with_adapted(done, adapted, order, len(corpus)) if adapted else done


def _for_heads(corpus: Corpus, chosen: Sequence[int]) -> Corpus:
    heads, targets = [corpus.heads[at] for at in chosen], corpus.targets
    own = Corpus(corpus.inputs, tuple(heads), targets[:, labels_of(corpus.heads, chosen)])
    return own.take(np.flatnonzero(own.targets.any(axis=1)))


def _retrain(
    corpus: Corpus,
    dev: Corpus | None,
    settings: Settings,
    knowledge: Knowledge,
    columns: Columns,
    leading: Sequence[str],
    progress: Progress,
) -> Retrained:
    parent = knowledge.parent
    assert parent

    def stage(bundle: Bundle) -> _Stage:
        known = replace(knowledge, parent=bundle)
        adapter, guide = new_learner(settings, corpus, known), guide_of_parent(known)
        assert isinstance(adapter, Adapter)
        retrainer = Retrainer(adapter, guide.logits if guide else None)
        on_rows, held_out = retrainer.fit(FOLDS, progress)
        progress("saving", 1)
        bundle, labels = retrainer.export(columns, leading)
        if guide:
            weights = guide.weights @ np.eye(len(guide.weights.bias))[:, labels]
            new_guide(known, weights, read_manifest(bundle).heads, "mean").save(bundle)
        remember(bundle, corpus.inputs.texts)
        return _Stage(bundle, retrainer, on_rows, held_out)

    cascade = Cascade(parent) if has_stages(parent) else None
    main = stage(cascade.careful.bundle if cascade else parent)
    reference = reference_texts(main.retrainer.languages, corpus.inputs, measured=True)
    on_rows, on_reference = main.on_rows, main.retrainer.moved(reference)
    rows, scores = (dev, main.retrainer.moved(dev.inputs).after) if dev else (corpus, main.held_out)
    rules = main.retrainer.rules
    choices = list(decisions(scores, corpus.heads, rules).T)
    summary = _summary(main, len(corpus), rows, choices, is_dev=bool(dev))
    bundle = main.bundle
    bundle.manifest["training"] = asdict(summary)
    if cascade and can_adapt_quick(cascade):
        quick = stage(cascade.quick.bundle)
        quick.bundle.manifest["training"] = cascade.quick.manifest.training
        bundle = _joined(cascade, quick, main, leading)
        both = cascade, Cascade(bundle)
        gap = max(
            _check_export(both[1].quick, quick, corpus),
            _check_export(both[1].careful, main, corpus),
        )
        on_rows = _routed(both, corpus.inputs, quick.on_rows, on_rows)
        on_reference = _routed(both, reference, quick.retrainer.moved(reference), on_reference)
        scored_on = f"{summary.scored_on}, by the careful stage"
        summary = replace(summary, model="cascade", scored_on=scored_on)
    else:
        gap = _check_export(SavedModel(bundle), main, corpus)

    def judged(moved: Moved) -> list[Judged]:
        return [(own, decisions(own, corpus.heads, rules)) for own in moved]

    changes = changes_of(
        corpus,
        on_rows=judged(on_rows),
        on_reference=judged(on_reference),
        right_held_out=shares_right(corpus, decisions(main.held_out, corpus.heads, rules)),
        steps=main.retrainer.steps,
    )
    evaluations = partial(evaluate_heads, rows, scores, choices)
    return Retrained(bundle, replace(summary, changes=changes, export_gap=gap), evaluations)


def _summary(
    stage: _Stage, count: int, rows: Corpus, choices: Sequence[np.ndarray], *, is_dev: bool
) -> TrainingSummary:
    truths = [hard_labels(rows.targets[:, own]) for own in head_slices(rows.heads)]
    parts = list(zip(rows.heads, truths, choices, strict=True))
    folded = f"{counted(len(rows), 'row')}, each held out in one of {FOLDS} folds"
    return TrainingSummary(
        stage.retrainer.adapter.settings.model,
        count,
        counted(len(rows), "dev row") if is_dev else folded,
        [score(head, truth=truth, predicted=chosen) for head, truth, chosen in parts],
        {MAJORITY: [score_majority(head, truth=truth) for head, truth, _ in parts]},
    )


def _check_export(model: SavedModel, stage: _Stage, corpus: Corpus) -> float:
    """The largest gap in probability between the saved model and the retrained one."""
    rows = np.arange(min(len(corpus), _CHECKED_ROWS))
    labels = labels_of(model.heads, [model.head_index(head.name) for head in corpus.heads])
    saved = model.probabilities(corpus.inputs.take(rows))[:, labels]
    gap = float(np.abs(saved - stage.on_rows.after[rows]).max())
    if not gap <= 0.05:
        raise RuntimeError(
            f"The saved model differs from the retrained one by up to {gap:.1e} in probability. "
            "This is a fault in heedful; please report it."
        )
    return gap


def _joined(parent: Cascade, quick: _Stage, careful: _Stage, leading: Sequence[str]) -> Bundle:
    """Every head keeps its calibration, and so its band."""
    names = [head.name for head in parent.heads]
    bands = [parent.bands[names.index(name)] for name in dict.fromkeys([*leading, *names])]
    earlier = parent.as_earlier(replacing=True)
    return cascade_bundle(
        quick.bundle, careful.bundle, bands, earlier=earlier, sentence_odds=parent.sentence_odds
    )


def _routed(both: tuple[Cascade, Cascade], inputs: Inputs, quick: Moved, careful: Moved) -> Moved:
    """What the old cascade and the new one give, without running the careful stage again."""
    parts = zip(both, quick, careful, strict=True)
    return Moved(*(np.where(own.settled(inputs)[:, None], *stages) for own, *stages in parts))


def _with_adapted(done: Retrained, adapted: job.Trained, order: list[int], count: int) -> Retrained:
    """One report, with the retrained heads and the new ones in the user's order."""
    own, other, evaluate = done.summary, adapted.summary, adapted.evaluator()

    def merged(first: list[Scores], second: list[Scores]) -> list[Scores]:
        return [[*first, *second][at] for at in order]

    def evaluations() -> list[Evaluation]:
        every = [*done.evaluations(), *evaluate()]
        return [every[at] for at in order]

    also = f" (for new heads, {other.scored_on})" * (other.scored_on != own.scored_on)
    summary = replace(
        own,
        training_rows=count,
        scored_on=own.scored_on + also,
        knowledge=other.knowledge,
        scores=merged(own.scores, other.scores),
        baselines={MAJORITY: merged(own.baselines[MAJORITY], other.baselines[MAJORITY])},
    )
    return Retrained(done.bundle, summary, evaluations)

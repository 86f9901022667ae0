"""Puts what a learner and the direct path learned into a model's files."""

from collections.abc import Sequence

import numpy as np

from heedful import limits
from heedful.data.columns import Columns
from heedful.families.learning import guide_of_parent, new_guide
from heedful.families.table import family_of
from heedful.inference.decision import Rule
from heedful.inference.guide import Weights
from heedful.storage.bundle import Bundle
from heedful.text.lexicon import MARKS_FILE, Entries
from heedful.training.adapting import labels_of
from heedful.training.knowledge import Knowledge
from heedful.training.learner import Learner


def exported(
    learner: Learner,
    rules: Sequence[Rule],
    added: Weights | None,
    knowledge: Knowledge,
    columns: Columns,
) -> Bundle:
    """`added` is what the sources of knowledge add to the logits of the learner's own heads."""
    bundle = Bundle()
    learner.export(bundle)
    manifest = learner.manifest(family_of(learner.settings).name, columns, rules)
    bundle.manifest = manifest.to_json()
    width = sum(len(head.labels) for head in manifest.heads)
    parts = [own.placed(0, width) for own in (learner.direct, added) if own]
    if parent := guide_of_parent(knowledge):
        kept = np.eye(len(parent.weights.bias))[:, labels_of(parent.heads, learner.inherited_heads)]
        parts.append((parent.weights @ kept).placed(width - kept.shape[1], width))
    if parts:
        new_guide(knowledge, sum(parts[1:], parts[0]), manifest.heads, "mean").save(bundle)
    if marks := _marks(knowledge, learner):
        bundle.add_json(MARKS_FILE, marks)
    return bundle


def _marks(knowledge: Knowledge, learner: Learner) -> Entries:
    """The terms that explanations point out, unless the network has a lexicon of its own."""
    lexicon = [] if learner.pipeline.lexicon.entries else list(knowledge.lexicon)
    codes = knowledge.codebook.codes if knowledge.codebook else ()
    both = lexicon + [
        (term, code.head if code.label == 1 else str(code.label))
        for code in codes
        for term in code.terms
    ]
    return both if len({name for _, name in both}) <= limits.LEXICON_CATEGORIES else lexicon

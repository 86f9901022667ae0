"""What every kind of model does while it learns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from heedful.data.columns import Columns
from heedful.data.corpus import Corpus, Inputs, head_slices
from heedful.inference.decision import Rule
from heedful.inference.engine import Loaded
from heedful.inference.guide import Weights
from heedful.inference.manifest import Manifest, Versions, portable
from heedful.settings import Settings
from heedful.storage.bundle import PLAIN_FORMAT, Bundle
from heedful.text.pipeline import Annotated, TextPipeline
from heedful.training.inheritance import inherited_heads, with_inherited
from heedful.training.knowledge import Knowledge

Progress = Callable[[str, float], None]  # what is being done, and how much of it is


def quietly(task: str, done: float) -> None:
    """Shows no progress."""


class Learner:
    """Learns in stages, such as epochs, one of which is kept."""

    patience = 0  # stages without a gain before stopping; 0 never stops early
    least_stages = 1
    usual_scales: tuple[float, ...] = (1.0,)  # where calibration starts, for each member
    quantised = False
    least_format = PLAIN_FORMAT  # the earliest that can hold what it exports
    parent: Manifest | None = None  # of the saved model that is being adapted
    inherited_heads: Sequence[int] = ()  # the parent's heads that follow the new ones, unchanged
    direct: Weights | None = None  # the part of its first member that lies on the direct path
    language: str | None = None
    revisions: Mapping[str, str] = {}  # the commit of each Hugging Face model that it starts from

    def __init__(self, settings: Settings, corpus: Corpus, knowledge: Knowledge) -> None:
        own_tags = corpus.inputs.categories is not None
        self.settings, self.corpus = settings, corpus
        self.inference = settings.for_inference()
        self.pipeline = TextPipeline(self.inference, knowledge.lexicon, own_tags=own_tags)
        if knowledge.tags != "true":
            self.pipeline = _WithoutTrueTags(settings, knowledge, own_tags=own_tags)

    def start_from(self, parent: Loaded, settings: Settings, corpus: Corpus) -> None:
        """An adapter calls this in place of `__init__`, to read texts just as the parent does."""
        self.settings, self.corpus, self.parent = settings, corpus, parent.manifest
        self.inference, self.pipeline = parent.settings, parent.engine.pipeline
        self.inherited_heads = inherited_heads(parent.manifest, corpus.heads)

    def stages(self, progress: Progress) -> Iterator[None]:
        raise NotImplementedError

    def scorer(self, inputs: Inputs) -> Callable[[], np.ndarray]:
        """Prepares the rows once. Each call gives their logits now: [rows, members, labels]."""
        raise NotImplementedError

    def watcher(self, inputs: Inputs) -> Callable[[], np.ndarray]:
        """A scorer for an experiment's test rows, whose logits no saved model has to match."""
        return self.scorer(inputs)

    def keep(self) -> None:
        """Remembers the present stage."""

    def restore(self) -> None:
        """Goes back to the stage that was last kept."""

    def export(self, bundle: Bundle) -> None:
        raise NotImplementedError

    def manifest(self, family: str, columns: Columns, rules: Sequence[Rule]) -> Manifest:
        """Describes what `export` saves. An adapted model keeps its parent's versions."""
        latest = Versions.latest()
        own = Manifest(
            family,
            portable(self.inference),
            columns,
            self.corpus.heads,
            tuple(rules),
            portable(self.settings),
            language=self.language,
            versions=replace(latest, format=max(latest.format, self.least_format)),
            revisions=dict(self.revisions),
        )
        return own if self.parent is None else with_inherited(own, self.parent)

    def weights_seen(self, inputs: Inputs, probes: Sequence[str]) -> dict[str, Any]:
        """What a network's own weights were on these rows, for a run's record."""
        return {}


class _WithoutTrueTags(TextPipeline):
    def __init__(self, settings: Settings, knowledge: Knowledge, *, own_tags: bool) -> None:
        super().__init__(settings.for_inference(), knowledge.lexicon, own_tags=own_tags)
        self._shuffles = knowledge.tags == "shuffled"
        self._random = np.random.default_rng(settings.seed)

    def annotate(self, *arguments: Any) -> Annotated:
        true = super().annotate(*arguments)
        categories, plain = true.categories.copy(), true.hits == 0  # a lexicon is ablated apart
        categories[plain] = (
            self._random.permutation(categories[plain]) if self._shuffles else "word"
        )
        return replace(true, categories=categories)


def balanced_targets(corpus: Corpus, balance: float) -> np.ndarray:
    """The targets, each label weighted by its rarity to this power. Their mean stays the same."""
    targets = corpus.targets.copy()
    for columns in head_slices(corpus.heads):
        counts = np.maximum(targets[:, columns].sum(axis=0), 1)
        targets[:, columns] *= counts**-balance * counts.sum() / (counts ** (1 - balance)).sum()
    return targets

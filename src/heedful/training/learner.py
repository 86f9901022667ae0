"""What every kind of model does while it learns."""

from collections.abc import Callable, Iterator
from importlib import import_module

import numpy as np

from heedful.bundle import Bundle
from heedful.config import MODELS, Settings
from heedful.data.corpus import Corpus, Inputs, head_slices
from heedful.errors import needs_extra
from heedful.text.pipeline import TextPipeline
from heedful.training.knowledge import Knowledge

Progress = Callable[[str, float], None]  # what is being done, and how much of it is
_LEARNERS = {
    "majority": ("linear", "MajorityLearner"),
    "ngram": ("linear", "NgramLearner"),
    "svm": ("linear", "SvmLearner"),
    "word_net": ("word_net", "WordNetLearner"),
    "fast": ("fast", "FastLearner"),
}


def quietly(task: str, done: float) -> None:
    """Shows no progress."""


class Learner:
    """Learns in stages, such as epochs, one of which is kept."""

    patience = 0  # stages without a gain before stopping; 0 never stops early
    least_stages = 1
    usual_scales: tuple[float, ...] = (1.0,)  # where calibration starts, for each member
    quantised = False

    def __init__(self, settings: Settings, corpus: Corpus, knowledge: Knowledge) -> None:
        own_tags = corpus.inputs.categories is not None
        self.settings, self.corpus = settings, corpus
        self.pipeline = TextPipeline(settings, knowledge.lexicon, own_tags=own_tags)

    def stages(self, progress: Progress) -> Iterator[None]:
        raise NotImplementedError

    def scorer(self, inputs: Inputs) -> Callable[[], np.ndarray]:
        """Prepares the rows once. Each call gives their logits now: [rows, members, labels]."""
        raise NotImplementedError

    def keep(self) -> None:
        """Remembers the present stage."""

    def restore(self) -> None:
        """Goes back to the stage that was last kept."""

    def export(self, bundle: Bundle) -> None:
        raise NotImplementedError


def new_learner(settings: Settings, corpus: Corpus, knowledge: Knowledge) -> Learner:
    module, name = _LEARNERS[MODELS[settings.model].family]
    with needs_extra("train", f"Training {settings.model}"):
        kind = getattr(import_module(f"heedful.training.{module}"), name)
    return kind(settings, corpus, knowledge)


def balanced_targets(corpus: Corpus, balance: float) -> np.ndarray:
    """The targets, each label weighted by its rarity to this power. Their mean stays the same."""
    targets = corpus.targets.copy()
    for columns in head_slices(corpus.heads):
        counts = np.maximum(targets[:, columns].sum(axis=0), 1)
        targets[:, columns] *= counts**-balance * counts.sum() / (counts ** (1 - balance)).sum()
    return targets

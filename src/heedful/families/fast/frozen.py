"""Trains `fast` with its pretrained layers frozen, which suits few rows and needs no PyTorch."""

from collections.abc import Callable, Iterator

import numpy as np

from heedful.data.corpus import Corpus, Inputs, head_slices, joined
from heedful.errors import HeedfulError, option
from heedful.families.fast.guide import Guide, pretrained_reader
from heedful.families.fast.pretrained import blank_model, no_ngrams
from heedful.families.fast.settings import FastSettings
from heedful.features.windows import cut_windows, join_windows
from heedful.inference.guide import side_by_side
from heedful.inference.ngram_weights import ngram_logits
from heedful.storage.bundle import SWEPT_FORMAT, Bundle
from heedful.training.embedding import Embedding
from heedful.training.knowledge import Knowledge
from heedful.training.learner import Learner, Progress, balanced_targets
from heedful.training.logistic import fit_logistic
from heedful.training.wide import fit_ngrams

_C = 2.0


class FrozenLearner(Learner):
    """Its first member is a logistic regression on the direct path, and its network adds zero."""

    settings: FastSettings
    usual_scales = (1.2, 0.3)
    quantised = True
    least_format = SWEPT_FORMAT

    def __init__(self, settings: FastSettings, corpus: Corpus, knowledge: Knowledge) -> None:
        super().__init__(settings, corpus, knowledge)
        if corpus.inputs.contexts is not None or corpus.inputs.categories is not None:
            raise HeedfulError(
                f"With the setting fine_tune = false, a model reads only the text. Leave out that "
                f"setting, or {option('context')} and {option('categories')}."
            )
        self._reader, self._wide = pretrained_reader(), no_ngrams(corpus.heads)

    def stages(self, progress: Progress) -> Iterator[None]:
        progress("fitting", 0)
        heads = self.corpus.heads
        # A blank row of every label keeps the logit of a class without rows finite.
        lacking = [not self.corpus.targets[:, own].any(axis=0).all() for own in head_slices(heads)]
        blank = np.repeat(lacking, [len(head.labels) for head in heads])[None].astype(np.float32)
        corpus = joined([self.corpus, Corpus(Inputs([""]), heads, blank)][: 1 + any(lacking)])
        embedding = Embedding(self._reader, self._reader.views(corpus.inputs.texts))
        targets, parts = balanced_targets(corpus, self.settings.class_balance), []
        for own in head_slices(heads):
            weights, bias, _ = fit_logistic(embedding.rows, targets[:, own], _C)
            parts.append(embedding.weights(weights).shifted(bias).placed(1, len(bias) + 1))
        self.direct = side_by_side(parts)
        self._wide = fit_ngrams(self, corpus, [])
        yield

    def scorer(self, inputs: Inputs) -> Callable[[], np.ndarray]:
        windows = cut_windows(self.pipeline, inputs, self.inference, with_context=False)
        heads, joining = self.corpus.heads, self.settings.long_texts

        def logits() -> np.ndarray:
            assert self.direct
            wide = ngram_logits(self._wide, windows.tokens)
            wide = join_windows(wide, windows.row_bounds, heads, joining)
            direct = Guide(self._reader, self.direct, heads, joining).logits(inputs)
            return np.stack([direct, wide], axis=1)

        return logits

    def export(self, bundle: Bundle) -> None:
        blank_model(bundle, self.settings.for_inference(), self.corpus.heads)
        self._wide.save(bundle)

"""Trains `fast`: the network in the shared loop, and beside it a linear model of n-grams."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy import sparse

from heedful.bundle import Bundle, shipped
from heedful.config import FastSettings
from heedful.data.corpus import Corpus, Inputs
from heedful.features.ngrams import count_ngrams, weigh
from heedful.features.piece_batches import PieceExamples, PieceFeatures
from heedful.features.windows import by_length, cut_windows, join_windows, uncut
from heedful.nets import fast
from heedful.runtime.fast_tables import NETWORK_FILE
from heedful.runtime.ngram_weights import NgramWeights
from heedful.text.tokens import Tokens
from heedful.training.knowledge import Knowledge
from heedful.training.learner import Progress
from heedful.training.logistic import NgramRegression
from heedful.training.loop import NetLearner

TRUNK_FILE = "trunk.safetensors"
_NGRAM_STRENGTH, _NGRAM_EMPHASIS = 4, 0.5


class FastLearner(NetLearner):
    """Its two members learn apart, which beats learning together; calibration blends them."""

    settings: FastSettings
    net: fast.Net
    examples: PieceExamples
    batch_type = staticmethod(fast.batch_of)
    usual_scales = (0.6, 0.25)
    quantised = True

    def __init__(self, settings: FastSettings, corpus: Corpus, knowledge: Knowledge) -> None:
        super().__init__(settings, corpus, knowledge)
        self._features = PieceFeatures.fit(settings, self.pipeline, self.pooled)
        self.examples = self._features(self.pooled)
        with self.seeded():
            self.net = fast.Net(
                settings, self._features.sizes(self.outputs, self.pooled.contexts is not None)
            )
        if settings.pretrained:
            load_into(self.net.trunk, shipped(TRUNK_FILE).arrays(TRUNK_FILE))
        self._standardise()

    def features(self, inputs: Inputs) -> PieceExamples:
        return self._features(inputs)

    @torch.no_grad()
    def _standardise(self) -> None:
        """Centres and scales the pooled channels, so that one learning rate suits any data."""
        trunk, lengths = self.net.to(self.device).trunk.eval(), self.examples.windows.tokens.lengths
        sample = self._random.permutation(len(lengths))[:1000]
        batches = (
            self.tensors(self.examples.batch(sample[chosen]))
            for chosen in by_length(lengths[sample], 4096)
        )
        pooled = torch.cat([trunk(batch.text)[0] for batch in batches])
        self.net.centre[:] = pooled.mean(0)
        self.net.spread[:] = (2 * pooled.std(0, correction=0).mean(1, keepdim=True)).clamp(min=0.05)

    def stages(self, progress: Progress) -> Iterator[None]:
        """One stage: the learning rate falls to zero, so no earlier epoch is a candidate."""
        progress("n-grams", 0)
        self._wide = self._fit_ngrams()
        deque(super().stages(progress), maxlen=0)
        yield

    def _fit_ngrams(self) -> NgramWeights:
        inputs = self.corpus.inputs
        tokens = cut_windows(self.pipeline, inputs, uncut(self.settings), with_context=False).tokens
        counts = _ngram_counts(tokens, self._features.context_numbers(inputs))
        fewest = 1 if self.settings.ngrams else len(inputs) + 1
        regression = NgramRegression(
            counts, self.corpus, balance=1, fewest=fewest, emphasis=_NGRAM_EMPHASIS
        )
        return regression.fit(_NGRAM_STRENGTH)

    def scorer(self, inputs: Inputs) -> Callable[[], np.ndarray]:
        examples = self.features(inputs)
        windows = examples.windows

        def logits() -> np.ndarray:
            counts = _ngram_counts(windows.tokens, examples.context_numbers)
            wide = self._wide.logits(weigh(counts, self._wide.idf))
            wide = join_windows(
                wide, windows.row_bounds, self.corpus.heads, self.settings.long_texts
            )
            return np.stack([self.logits(examples), wide], axis=1)

        return logits

    def export(self, bundle: Bundle) -> None:
        self._features.save(bundle)
        self._wide.save(bundle)
        weights = {name: weight.cpu().numpy() for name, weight in self.net.state_dict().items()}
        for name in ("gates", "gate_bias"):  # auxiliary tasks are left behind
            weights[name] = weights[name][: fast.EXPERTS]
        for name in ("towers", "tower_bias"):
            weights[name] = weights[name][:, : self.outputs[0]]
        bundle.add_arrays(NETWORK_FILE, {**weights, "reach": self._reach()})

    @torch.no_grad()
    def _reach(self) -> np.ndarray:
        """A bound on the size of any channel, from which the runtime's integers take their step."""
        trunk, vocabulary = self.net.trunk, self._features.vocabulary
        highest = []
        for start in range(0, len(vocabulary), 8192):
            vectors = torch.from_numpy(vocabulary.vectors(slice(start, start + 8192))).to(
                self.device
            )
            highest.append(trunk.window(trunk.hidden(vectors).relu()).abs().amax(0))
        reach = torch.stack(highest).amax(0).view(3, -1).sum(0) + trunk.lexicon_vectors.abs().sum(0)
        reach += trunk.category_vectors.abs().amax(0) + trunk.case_vectors.abs().amax(0)
        return reach.cpu().numpy()


@torch.no_grad()
def load_into(module: torch.nn.Module, weights: dict[str, np.ndarray]) -> None:
    """Rows past the stored ones, such as those of the user's own categories, stay as they are."""
    for name, weight in module.state_dict().items():
        weight[: len(weights[name])] = torch.from_numpy(weights[name])


def _ngram_counts(tokens: Tokens, context_numbers: np.ndarray) -> sparse.csr_matrix:
    return count_ngrams(tokens, tokens.words, context_numbers.astype(np.uint64))

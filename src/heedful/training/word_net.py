"""Trains the networks that read word vectors: PAC, SKS and their baselines."""

from importlib import import_module

import numpy as np

from heedful.bundle import Bundle
from heedful.config import MODELS, WordNetSettings
from heedful.data.corpus import Corpus, Inputs
from heedful.features.windows import cut_windows
from heedful.features.word_batches import WordExamples, WordFeatures
from heedful.nets.batch import WordBatch
from heedful.nets.layers import initialise_as_keras
from heedful.runtime.onnx import NETWORK_FILE
from heedful.training.knowledge import Knowledge
from heedful.training.loop import NetLearner
from heedful.training.onnx_export import to_onnx

_AXES = {"vectors": ["words"], "trained_rows": ["words"], "lexicon": ["rows"], "tfidf": ["rows"]}


class WordNetLearner(NetLearner):
    batch_type = WordBatch

    def __init__(self, settings: WordNetSettings, corpus: Corpus, knowledge: Knowledge) -> None:
        super().__init__(settings, corpus, knowledge)
        windows = cut_windows(self.pipeline, self.pooled, settings)
        self._features = WordFeatures.fit(settings, self.pipeline, windows)
        self.examples = self._features(self.pooled, windows)
        sizes = self._features.sizes(self.outputs, has_context=self.pooled.contexts is not None)
        with self.seeded():
            self.net = import_module(f"heedful.nets.{MODELS[settings.model].net}").Net(
                settings, sizes
            )
            if settings.initialisation == "keras":
                initialise_as_keras(self.net)

    def features(self, inputs: Inputs) -> WordExamples:
        return self._features(inputs)

    def export(self, bundle: Bundle) -> None:
        self._features.save(bundle)
        sample = self.examples.batch(np.arange(2))
        bundle.files[NETWORK_FILE] = to_onnx(self.net, WordBatch, sample, _AXES)
        self.net.to(self.device)

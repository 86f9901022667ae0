"""PAC's baselines without attention: an average, a CNN or a BiLSTM, then the classifier."""

from torch import nn

from heedful.config import SummarySettings
from heedful.features.word_batches import Sizes
from heedful.nets.batch import Output, WordBatch
from heedful.nets.layers import Classifier, drop_features, summariser


class Net(nn.Module):
    def __init__(self, settings: SummarySettings, sizes: Sizes) -> None:
        super().__init__()
        self.dropout = settings.dropout
        self.summariser = summariser(settings.model, sizes.vector, sizes.tokens, settings.lstm_size)
        self.classifier = Classifier(
            self.summariser.width, settings.hidden_size, sizes.outputs[0], settings.dropout
        )

    def forward(self, batch: WordBatch) -> Output:
        x = drop_features(batch.embedded(), self.dropout, self.training)  # [B, L, D]
        return Output(self.classifier(self.summariser(x, batch.counts)))

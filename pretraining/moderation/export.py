"""Turns the trained encoder into a model of the `accurate` family, with 8-bit weights."""

from pathlib import Path

import polars as pl
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from heedful.data.columns import Columns
from heedful.data.corpus import Inputs
from heedful.families.accurate.encoder import Encoder
from heedful.families.accurate.engine import CONTEXTS_FILE
from heedful.families.accurate.export import exported
from heedful.inference.decision import Rule
from heedful.inference.manifest import Manifest, portable
from heedful.inference.onnx_session import NETWORK_FILE
from heedful.storage.bundle import Bundle
from pretraining.moderation.encoding import SETTINGS, open_features
from pretraining.moderation.heads import BINARY_HEADS, HEADS
from pretraining.moderation.network import FocusingNet

_SAMPLED_TEXTS = 12  # of each set, to find the range of each layer's numbers


class ByteEmbedding(nn.Module):
    """A byte for each number, and a step for each subword."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.register_buffer("steps", table.abs().amax(1, keepdim=True) / 127)
        self.register_buffer("table", (table / self.steps).round().to(torch.int8))

    def forward(self, subwords: Tensor) -> Tensor:
        return F.embedding(subwords, self.table).float() * F.embedding(subwords, self.steps)


def export(folder: Path) -> Bundle:
    """Its scores are not yet calibrated. The auxiliary tasks are left behind."""
    trained = torch.load(folder / "encoder.pt", "cpu")
    weights = {name.removeprefix("net."): w for name, w in trained["reader"].items()}
    features, encoder = open_features(folder), Encoder(SETTINGS)
    words = ByteEmbedding(weights.pop("encoder.model.embeddings.word_embeddings.weight"))
    encoder.model.set_input_embeddings(words)
    net = FocusingNet(
        SETTINGS,
        encoder,
        categories=features.category_count,
        lexicon=len(features.pipeline.lexicon.categories),
        outputs=(2 * len(HEADS),),
    )
    net.load_state_dict(
        {
            name: own if "word_embeddings" in name else weights[name][: len(own)]
            for name, own in net.state_dict().items()
        }
    )
    texts = pl.read_parquet(folder / "teaching.parquet").sample(fraction=1, shuffle=True, seed=0)
    sample = texts.group_by("source", maintain_order=True).head(_SAMPLED_TEXTS)["text"]
    examples = features(Inputs(sample.str.head(600).to_list()))

    bundle = Bundle({NETWORK_FILE: exported(net, examples, len(sample), quantise=True)})
    features.save(bundle)
    bundle.add_json(CONTEXTS_FILE, [])
    bundle.files |= Bundle.read(folder / "ngrams").files
    bundle.manifest = Manifest(
        family="accurate",
        inference=portable(SETTINGS.for_inference()),
        columns=Columns("text", HEADS),
        heads=BINARY_HEADS,
        rules=(Rule((0.5, 0.5), (0.0, 0.0), (0.5, 0.5)),) * len(HEADS),
        settings=portable(SETTINGS),
        revisions=encoder.revisions,
    ).to_json()
    return bundle

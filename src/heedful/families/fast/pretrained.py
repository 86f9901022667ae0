"""A `fast` model that is its pretrained layers and nothing more."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from heedful.data.corpus import Inputs, head_slices
from heedful.families.fast.features import PieceFeatures
from heedful.families.fast.roles import reach_of
from heedful.families.fast.settings import CHANNELS, EXPERTS, FastInference
from heedful.families.fast.tables import NETWORK_FILE
from heedful.inference.ngram_weights import NgramWeights
from heedful.records import Head
from heedful.storage.bundle import Bundle, shipped
from heedful.text.pipeline import TextPipeline
from heedful.text.vocabulary import default_vocabulary

TRUNK_FILE = "trunk.safetensors"
READOUT = "readout"  # in that file: the weights that gave pretraining's targets from the channels


def blank_model(bundle: Bundle, settings: FastInference, heads: Sequence[Head]) -> None:
    """Adds the files of a model whose logits are all zero."""
    pipeline = TextPipeline(settings, (), own_tags=False)
    PieceFeatures.fit(settings, pipeline, Inputs([])).save(bundle)
    no_ngrams(heads).save(bundle)
    labels = head_slices(heads)[-1].stop
    shapes = {
        "centre": (2, CHANNELS),
        "gates": (EXPERTS, 2 * CHANNELS),
        "gate_bias": (EXPERTS,),
        "towers": (1, labels, 2 * CHANNELS),
        "tower_bias": (1, labels),
    }
    zeros = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    bundle.add_arrays(NETWORK_FILE, {**_trunk(), **zeros, "spread": np.ones((2, 1), np.float32)})


def no_ngrams(heads: Sequence[Head]) -> NgramWeights:
    columns = head_slices(heads)[-1].stop - len(heads)
    weights, bias = np.zeros((0, columns), np.float16), np.zeros(columns, np.float32)
    return NgramWeights(np.zeros(0, np.int64), np.zeros(0, np.float16), weights, bias, heads)


@cache
def _trunk() -> dict[str, np.ndarray]:
    stored = shipped(TRUNK_FILE).arrays(TRUNK_FILE)
    weights = {f"trunk.{name}": weight for name, weight in stored.items() if name != READOUT}
    return weights | {"reach": reach_of(weights, default_vocabulary())}

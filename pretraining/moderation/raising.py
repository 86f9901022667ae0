"""Lets `hate` have a lower threshold than `toxicity`, and still flags all hate as toxic.

A hidden copy of `hate` implies `toxicity`. Its log-odds are raised by the gap between the two
thresholds, so it reaches the one of `toxicity` just when `hate` reaches its own.
"""

from dataclasses import replace

from scipy.special import logit

from heedful.data.corpus import Inputs
from heedful.families.accurate.readout import Readout
from heedful.families.fast.tables import NETWORK_FILE
from heedful.families.loading import read_manifest
from heedful.inference.ngram_weights import NgramWeights
from heedful.predictors.saved import SavedModel
from heedful.storage.bundle import Bundle
from pretraining.moderation.heads import HEADS

_HATE = HEADS.index("hate")
_LABELS = [*range(2 * len(HEADS)), 2 * _HATE, 2 * _HATE + 1]
_NAME = "hate with its odds raised"


def raised_by(toxicity: float, hate: float) -> float:
    """From the two thresholds. The last term outweighs any rounding."""
    return max(float(logit(toxicity) - logit(hate)), 0) + 1e-9


def with_raised_hate(bundle: Bundle) -> Bundle:
    manifest, raised = read_manifest(bundle), Bundle(bundle.files)
    toxicity, hate = manifest.rules[0], manifest.rules[_HATE]
    gap = raised_by(toxicity.thresholds[1], hate.thresholds[1])
    heads = (*manifest.heads, replace(manifest.heads[_HATE], name=_NAME))
    raised.manifest = replace(
        manifest,
        heads=heads,
        rules=(*manifest.rules, replace(hate, bias=(0.0, hate.bias[1] + gap))),
        implied={"toxicity": (*manifest.implied["toxicity"], _NAME)},
        hidden=1,
    ).to_json()

    wide, columns = NgramWeights.load(bundle, manifest.heads), [*range(len(HEADS)), _HATE]
    weights, bias = wide.weights[:, columns], wide.bias[columns]
    replace(wide, weights=weights, bias=bias, heads=heads).save(raised)
    if manifest.family == "fast":
        stored = bundle.arrays(NETWORK_FILE)
        towers = {name: stored[name].take(_LABELS, axis=1) for name in ("towers", "tower_bias")}
        raised.add_arrays(NETWORK_FILE, stored | towers)
    else:
        values = SavedModel(bundle).engine.encode(Inputs([""]))[0].shape[1]
        plain = Readout.unchanged(values, 2 * len(HEADS))
        replace(plain, weights=plain.weights[:, _LABELS], bias=plain.bias[_LABELS]).save(raised)
    return raised

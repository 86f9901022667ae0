"""Trains `fast`."""

from typing import Any

import numpy as np
import torch

from heedful.data.corpus import Corpus, Inputs
from heedful.families.fast import net as fast
from heedful.families.fast.features import PieceExamples, PieceFeatures
from heedful.families.fast.pretrained import READOUT, TRUNK_FILE
from heedful.families.fast.roles import reach_of
from heedful.families.fast.settings import FastSettings
from heedful.families.fast.tables import NETWORK_FILE
from heedful.features.windows import by_length
from heedful.storage.bundle import SWEPT_FORMAT, Bundle, shipped
from heedful.training.blend import BlendLearner
from heedful.training.knowledge import Knowledge

# With fewer rows than this, the pretrained layers learn more slowly, and the towers lean on what
# pretraining read out of them.
_ENOUGH_ROWS, _SLOWEST_PACE, _LEANING = 4000, 0.3, 0.7


class FastLearner(BlendLearner):
    settings: FastSettings
    net: fast.Net
    examples: PieceExamples
    batch_type = staticmethod(fast.batch_of)
    usual_scales = (0.6, 0.25)
    quantised = True
    least_format = SWEPT_FORMAT

    def __init__(self, settings: FastSettings, corpus: Corpus, knowledge: Knowledge) -> None:
        super().__init__(settings, corpus, knowledge)
        self._features = PieceFeatures.fit(self.inference, self.pipeline, self.pooled)
        self.examples = self._features(self.pooled)
        with self.seeded():
            self.net = fast.Net(
                settings, self._features.sizes(self.outputs, self.pooled.contexts is not None)
            )
        pretrained = shipped(TRUNK_FILE).arrays(TRUNK_FILE) if settings.pretrained else {}
        if pretrained:
            load_into(self.net.trunk, pretrained)
        sample = self._standardise()
        share = len(self.pooled) / _ENOUGH_ROWS if pretrained else 1
        self._pace = min(max(share, _SLOWEST_PACE), 1)
        if self._pace < 1:
            self._lean_on(sample.new_tensor(pretrained[READOUT]), sample)

    def parameter_groups(self) -> list[dict[str, Any]]:
        named = self.net.named_parameters()
        return [
            {"params": self.net.trunk.parameters(), "lr": self._pace * self.settings.learning_rate},
            {"params": [weight for name, weight in named if not name.startswith("trunk.")]},
        ]

    def features(self, inputs: Inputs) -> PieceExamples:
        return self._features(inputs)

    @torch.no_grad()
    def _standardise(self) -> torch.Tensor:
        """Centres and scales the pooled channels, so that one learning rate suits any data.

        Returns those of a sample, as they were.
        """
        trunk = self.net.to(self.device).trunk.eval()
        lengths = self.examples.windows.tokens.lengths
        sample = self._random.permutation(len(lengths))[:1000]
        batches = (
            self.tensors(self.examples.batch(sample[chosen]))
            for chosen in by_length(lengths[sample], 4096)
        )
        pooled = torch.cat([trunk(batch.text)[0] for batch in batches])
        self.net.centre[:] = pooled.mean(0)
        self.net.spread[:] = (2 * pooled.std(0, correction=0).mean(1, keepdim=True)).clamp(min=0.05)
        return pooled

    def _lean_on(self, readout: torch.Tensor, sample: torch.Tensor) -> None:
        spreads = (sample.flatten(1) @ readout.T).std(0, correction=0).clamp(min=0.05)
        directions = (readout.unflatten(1, (2, -1)) * self.net.spread).flatten(1) / spreads[:, None]
        self.net.lean_on(_LEANING * (1 - self._pace) * directions)

    def export(self, bundle: Bundle) -> None:
        self._features.save(bundle)
        self.wide.save(bundle)
        weights = {name: weight.cpu().numpy() for name, weight in self.net.state_dict().items()}
        weights["towers"] = self.net.leaning_towers().detach().cpu().numpy()
        del weights["leanings"], weights["directions"]
        for name in ("gates", "gate_bias"):  # auxiliary tasks are left behind
            weights[name] = weights[name][: fast.EXPERTS]
        for name in ("towers", "tower_bias"):
            weights[name] = weights[name][:, : self.outputs[0]]
        weights["reach"] = reach_of(weights, self._features.vocabulary)
        bundle.add_arrays(NETWORK_FILE, weights)


@torch.no_grad()
def load_into(module: torch.nn.Module, weights: dict[str, np.ndarray]) -> None:
    """Rows past the stored ones, such as those of the user's own categories, stay as they are."""
    for name, weight in module.state_dict().items():
        weight[: len(weights[name])] = torch.from_numpy(weights[name])

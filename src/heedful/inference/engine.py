"""What every family's engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from heedful.data.corpus import Inputs
from heedful.features.windows import Windows
from heedful.inference.manifest import Manifest
from heedful.settings import InferenceSettings
from heedful.storage.bundle import Bundle
from heedful.text.pipeline import Annotated, TextPipeline

starts_soon = ContextVar("starts_soon", default=False)


@contextmanager
def starting_soon() -> Iterator[None]:
    """An engine that is opened in this block may put work off until a text needs it.

    That suits a command. A server would rather do it all before its first request.
    """
    earlier = starts_soon.set(True)
    try:
        yield
    finally:
        starts_soon.reset(earlier)


@dataclass(frozen=True)
class Reading:
    """What a model saw in one text, and its own weights where it has any."""

    text: Annotated
    attention: np.ndarray | None = None
    category_weights: dict[str, float] | None = None
    gate: list[float] | None = None
    lexicon: list[list[str]] | None = None  # each token's lexicon categories
    rules: list[str | None] | None = None  # the house rule that covers each token

    @classmethod
    def of_category_weights(
        cls, windows: Windows, weights: np.ndarray, gate: list[float] | None
    ) -> "Reading":
        """From the weight of the category of each of the windows' tokens."""
        names = windows.categories
        by_category = {name: float(weights[names == name].mean()) for name in dict.fromkeys(names)}
        return cls(windows.whole, on_whole_text(windows, weights), by_category, gate)


class Engine(ABC):
    """Runs a saved model without PyTorch. Threads may share one."""

    pipeline: TextPipeline
    shares_tokens = False  # see `Predictor.shares_tokens`

    @abstractmethod
    def logits(self, inputs: Inputs) -> np.ndarray:
        """[rows, members, labels of every head]. Calibration blends the members."""

    def logits_and_foreign(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """Also whether each text is plainly not in the model's language, if the engine can tell."""
        return self.logits(inputs), np.zeros(len(inputs), bool)

    def read(self, one: Inputs) -> Reading:
        return Reading(self.pipeline.annotate(one.texts, one.categories, one.place))


@dataclass(frozen=True)
class Loaded:
    """A saved model, with its engine open."""

    bundle: Bundle
    manifest: Manifest
    settings: InferenceSettings
    engine: Engine


def on_whole_text(windows: Windows, values: np.ndarray) -> np.ndarray:
    """Values for the windows' tokens, averaged for each of the text's own. 0 if it was not read."""
    own, length = windows.origins >= 0, len(windows.whole.hits)
    reads = np.bincount(windows.origins[own], minlength=length)
    return np.bincount(windows.origins[own], values[own], length) / np.maximum(reads, 1)

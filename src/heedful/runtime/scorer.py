"""A loaded model: texts in, probabilities and decisions out."""

import os
from dataclasses import replace

import numpy as np

from heedful.bundle import Bundle
from heedful.data.corpus import Inputs, head_slices
from heedful.data.header import plain_name
from heedful.errors import HeedfulError, listing
from heedful.runtime.decision import Calibrator
from heedful.runtime.engine import open_engine
from heedful.runtime.manifest import Manifest


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class Scorer:
    def __init__(
        self, bundle: Bundle, threads: int | None = None, long_texts: str | None = None
    ) -> None:
        self.bundle, self.manifest = bundle, Manifest.from_json(bundle.manifest)
        self.heads, self.rules, self.columns = (
            self.manifest.heads,
            self.manifest.rules,
            self.manifest.columns,
        )
        self.slices, self.settings = head_slices(self.heads), self.manifest.settings
        if long_texts not in (None, "mean", "worst"):
            raise HeedfulError(f"long_texts is {long_texts!r}. Choose 'mean' or 'worst'.")
        if long_texts:
            self.settings = self.settings.model_copy(update={"long_texts": long_texts})
        if threads is not None and threads < 1:
            raise HeedfulError(f"threads is {threads}. Give 1 or more.")
        self.engine = open_engine(bundle, self.settings, self.heads, threads or available_cores())
        self._calibrate = Calibrator(self.rules)

    def head_index(self, name: str | None) -> int:
        """The first head if no name is given."""
        names = [head.name for head in self.heads]
        if name is None or name in names:
            return names.index(name or names[0])
        if plain_name(name) not in map(plain_name, names):
            raise HeedfulError(f"This model has no head {name!r}. Its heads are {listing(names)}.")
        return list(map(plain_name, names)).index(plain_name(name))

    def suited(self, inputs: Inputs) -> Inputs:
        """The inputs that the model was trained with, and no others."""
        for field, column in (
            ("contexts", self.columns.context),
            ("categories", self.columns.categories),
        ):
            if column is None and getattr(inputs, field) is not None:
                inputs = replace(inputs, **{field: None})  # type: ignore[arg-type]
            elif column is not None and getattr(inputs, field) is None:
                role = "context" if field == "contexts" else field
                raise HeedfulError(
                    f"This model was trained with {role} (column {column!r}), and needs that with "
                    f"each text. Give --{role}, or in Python a table with 'text' and {role!r}."
                )
        return inputs

    def probabilities(self, inputs: Inputs) -> np.ndarray:
        """[rows, labels of every head]."""
        if not len(inputs):
            return np.zeros((0, self.slices[-1].stop))
        return self._calibrate(self.engine.logits(self.suited(inputs)))

    def choices(self, probabilities: np.ndarray, head: int) -> np.ndarray:
        """The index of each row's label."""
        return self.rules[head].choose(
            probabilities[:, self.slices[head]], self.heads[head].positive
        )

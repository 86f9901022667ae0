"""A trained model, as Python programs use it."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from heedful.data.corpus import Inputs
from heedful.data.in_memory import inputs_from
from heedful.errors import HeedfulError
from heedful.explain.contributions import explain
from heedful.predictors.doubts import Doubts
from heedful.predictors.opening import open_predictor
from heedful.records import Label
from heedful.report.results.explanation import ExplanationResult


def load(
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    long_texts: str | None = None,
    rules: Any = None,
    community: str | None = None,
) -> "Model":
    """Opens a model.

    Args:
        path: A model's folder, or "builtin:NAME". With the `train` extra, "hf:NAME" or
            "hf:FOLDER" opens a Hugging Face text classifier.
        threads: How many threads score at once. By default, one for each core.
        long_texts: Overrides how the windows of a long text are joined: by their "mean", or by
            the "worst", the one most surely positive.
        rules: A file or table of house rules: terms to allow or to flag, and thresholds.
        community: The community whose rules apply too, or "column:NAME" for the column that holds
            each text's. By default that is the column `community`, where a table has one.

    Example:
        >>> import heedful
        >>> heedful.load("builtin:toxicity", threads=1).heads["toxicity"]
        [0, 1]
    """
    return Model(open_predictor(path, threads, long_texts, rules=rules, community=community))


class Model:
    """Made by `heedful.load`. It is safe to share between threads, and can be pickled.

    A model has one or more heads, each of which answers one question. heedful's own models need no
    PyTorch to do so.
    """

    def __init__(
        self, model: Any, threads: int | None = None, long_texts: str | None = None
    ) -> None:
        self._predictor = open_predictor(model, threads, long_texts)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Model, (self._predictor,)

    def __repr__(self) -> str:
        return f"<heedful.Model {self._predictor.name}, heads {self.heads}>"

    @property
    def heads(self) -> dict[str, list[Label]]:
        """Each head's labels, in the order of its probabilities."""
        return {head.name: list(head.labels) for head in self._predictor.heads}

    @property
    def version(self) -> str:
        """A short string that is the same for two models only if they decide alike."""
        return self._predictor.version

    @property
    def labels(self) -> list[Label]:
        """The first head's labels, in the order of `predict_proba`'s columns."""
        return list(self._predictor.heads[0].labels)

    def predict(self, X: Any, *, head: str | None = None) -> np.ndarray:
        """Labels by the stored thresholds, so not always those of the highest probability.

        Args:
            X: Strings, or a table with `text` and, if the model needs them, `context` and
                `categories`.
            head: The name of a head. By default, the first.

        Example:
            >>> import heedful
            >>> model = heedful.load("builtin:toxicity")
            >>> model.predict(["Thank you for the help", "You stupid idiot"]).tolist()
            [0, 1]
        """
        index = self._predictor.head_index(head)
        return self._labels_of(X, [index])[0]

    def predict_proba(self, X: Any, *, head: str | None = None) -> np.ndarray:
        """One head's calibrated probabilities.

        Args:
            X: Strings, or a table with `text` and, if the model needs them, `context` and
                `categories`.
            head: The name of a head. By default, the first.

        Returns:
            An array with a row for each text, and a column for each of the head's labels.

        Example:
            >>> import heedful
            >>> model = heedful.load("builtin:toxicity")
            >>> model.predict_proba(["You stupid idiot"], head="insult").round().tolist()
            [[0.0, 1.0]]
        """
        columns = self._predictor.slices[self._predictor.head_index(head)]
        return self._probabilities(X)[:, columns]

    def needs_review(self, X: Any, *, head: str | None = None) -> np.ndarray:
        """Whether each text falls in the band that `heedful threshold` left to a person.

        Args:
            X: Strings, or a table with `text` and, if the model needs them, `context` and
                `categories`.
            head: The name of a head. By default, the first.

        Returns:
            A boolean for each text. All are false if the head has no such band.

        Example:
            >>> import heedful
            >>> model = heedful.load("builtin:toxicity")
            >>> model.needs_review(["Thank you for the help"]).tolist()
            [False]
        """
        index = self._predictor.head_index(head)
        return self._predictor.rules[index].needs_review(
            self.predict_proba(X, head=head), self._predictor.heads[index].positive
        )

    def predict_heads(self, X: Any) -> dict[str, np.ndarray]:
        """Every head's probabilities, from one pass over the texts.

        Args:
            X: Strings, or a table with `text` and, if the model needs them, `context` and
                `categories`.

        Returns:
            For each head's name, the array that `predict_proba` gives.

        Example:
            >>> import heedful
            >>> model = heedful.load("builtin:toxicity")
            >>> model.predict_heads(["Thank you for the help"])["threat"].shape
            (1, 2)
        """
        probabilities = self._probabilities(X)
        pairs = zip(self._predictor.heads, self._predictor.slices, strict=True)
        return {head.name: probabilities[:, columns] for head, columns in pairs}

    def decided_by(self, X: Any) -> np.ndarray:
        """For each text, the rule that took part, such as "flag: spam", or else the stage of a
        cascade that decides it, "quick" or "careful". It is None where there is neither.

        Args:
            X: The texts.

        Example:
            >>> import heedful
            >>> heedful.load("builtin:toxicity").decided_by(["What a lovely day"]).tolist()
            [None]
        """
        found = self._predictor.assess(self._inputs(X))
        return np.full(len(found.foreign), None) if found.decided_by is None else found.decided_by

    def explain(
        self,
        text: str,
        *,
        context: str | None = None,
        categories: str | None = None,
        head: str | None = None,
        label: Label | None = None,
    ) -> ExplanationResult:
        """What each token contributes: the fall in a label's log-odds when it is removed.

        Args:
            text: One text.
            context: Its context, if the model was trained with one.
            categories: Its tags, with spaces between, if the model was trained with your own.
            head: The name of a head. By default, the first.
            label: The label to explain. By default, the predicted one.

        Example:
            >>> import heedful
            >>> model = heedful.load("builtin:toxicity")
            >>> tokens = model.explain("What an idiot").tokens
            >>> max(tokens, key=lambda token: token.contribution).text
            'idiot'
        """
        if not isinstance(text, str):
            raise HeedfulError(f"explain takes one string, not a {type(text).__name__}.")
        given = {"text": text, "context": context, "categories": categories}
        one = inputs_from({role: [value] for role, value in given.items() if value is not None})
        found = explain(self._predictor, one, head, label)
        return ExplanationResult(**vars(found), model_version=self._predictor.version)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model folder, all or nothing. The copy gives the same scores.

        Args:
            path: A new or empty folder, or that of an earlier model, which is replaced.

        Example:
            >>> import heedful
            >>> model = heedful.load("builtin:toxicity")
            >>> model.save("copy")
            >>> heedful.load("copy").version == model.version
            True
        """
        self._predictor.to_bundle().write(Path(path))

    def _predict_every_head(self, X: Any) -> list[np.ndarray]:
        return self._labels_of(X, range(len(self._label_arrays)))

    def _labels_of(self, X: Any, heads: Iterable[int]) -> list[np.ndarray]:
        inputs = self._inputs(X)
        probabilities, choose = self._scores(inputs), self._predictor.choices
        return [self._label_arrays[head][choose(probabilities, head, inputs)] for head in heads]

    def _inputs(self, X: Any) -> Inputs:
        return inputs_from(X, self._predictor.columns, packed=True)

    def _probabilities(self, X: Any) -> np.ndarray:
        return self._scores(self._inputs(X))

    def _scores(self, inputs: Inputs) -> np.ndarray:
        doubts = Doubts()
        probabilities = doubts.score(self._predictor, inputs)
        doubts.warn()
        return probabilities

    @cached_property
    def _label_arrays(self) -> list[np.ndarray]:
        """Numbers and booleans keep NumPy's own types, which scikit-learn's metrics need."""
        return [
            np.array(labels, object if str in map(type, labels) else None)
            for labels in self.heads.values()
        ]

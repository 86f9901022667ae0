"""What models read and learn from, whether it came from a file or from Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from heedful import limits
from heedful.data.columns import Columns
from heedful.data.labels import head_from, targets_for
from heedful.data.table import Table
from heedful.errors import HeedfulError, counted, warn
from heedful.packed.texts import PackedTexts
from heedful.records import Example, Head, Label

_SURVEYED_AT_ONCE = 512


def _position(row: int) -> str:
    return f"Position {row}"


@dataclass(frozen=True)
class Inputs:
    texts: Sequence[str]
    contexts: Sequence[str] | None = None
    categories: Sequence[str] | None = None
    describe: Callable[[int], str] = _position  # names a row of the source in a message
    rows: np.ndarray | None = None  # where each text is in the source, if some were left out
    extra: Mapping[str, Sequence[str]] | None = None  # the cells of `Columns.extra`
    communities: Sequence[str] | None = None
    watcher: Callable[..., None] | None = None  # see `Predictor.shares_tokens`

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Inputs":
        texts, contexts, categories, communities = (
            None if column is None else [column[row] for row in rows]
            for column in (self.texts, self.contexts, self.categories, self.communities)
        )
        extra = self.extra and {
            name: [own[row] for row in rows] for name, own in self.extra.items()
        }
        places = self.source_rows()[rows]
        return Inputs(texts or [], contexts, categories, self.describe, places, extra, communities)

    def watched_by(self, watcher: Callable[..., None]) -> "Inputs":
        """As `replace`, in a fifth of its time."""
        other = object.__new__(Inputs)
        vars(other).update(vars(self), watcher=watcher)
        return other

    def source_rows(self) -> np.ndarray:
        return np.arange(len(self)) if self.rows is None else self.rows

    def place(self, row: int) -> str:
        return self.describe(row if self.rows is None else int(self.rows[row]))

    def example(self, row: int, label: Label, note: str = "") -> Example:
        number = row if self.rows is None else self.rows[row]
        return Example(self.place(row), int(number) + 1, self.texts[row], str(label), note)

    def blank_count(self) -> int:
        return self._survey[1]

    @cached_property
    def _survey(self) -> tuple[int, int]:
        """The longest text's length, and how many are blank. TypeError if one is not a string.

        A part at a time, so that each text is fetched from memory once.
        """
        if type(self.texts) is PackedTexts:  # in bytes, which are never fewer
            return int(self.texts.sizes.max(initial=0)), self.texts.blank_count()
        longest = blank = 0
        for start in range(0, len(self.texts), _SURVEYED_AT_ONCE):
            part = self.texts[start : start + _SURVEYED_AT_ONCE]
            blank += sum(map(str.isspace, part))
            lengths = list(map(len, part))
            longest, blank = max(longest, max(lengths)), blank + lengths.count(0)
        return longest, blank

    def checked(self) -> "Inputs":
        for column in filter(None, (self.texts, self.contexts, self.categories)):
            longest = self._survey[0] if column is self.texts else max(map(len, column))
            if longest > limits.TEXT_CHARACTERS:
                row = int(np.argmax(list(map(len, column))))
                if len(column[row]) <= limits.TEXT_CHARACTERS:  # only its bytes are too many
                    continue
                raise HeedfulError(
                    f"{self.place(row)}: the text has {len(column[row]):,} characters; the limit "
                    f"is {limits.TEXT_CHARACTERS:,}. Split it into several rows."
                )
        return self


@dataclass(frozen=True)
class Corpus:
    """`targets` has a column for each label of each head, all zeros where a head has no label."""

    inputs: Inputs
    heads: tuple[Head, ...]
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: np.ndarray) -> "Corpus":
        return Corpus(self.inputs.take(rows), self.heads, self.targets[rows])

    def bare(self) -> "Corpus":
        """Without the table that it came from, so that it travels light."""
        inputs = Inputs(self.inputs.texts, self.inputs.contexts, self.inputs.categories)
        return Corpus(inputs, self.heads, self.targets)


def joined(parts: Sequence[Corpus]) -> Corpus:
    """Rows of the same heads, end to end, and without the tables that they came from."""
    columns = [
        None
        if getattr(parts[0].inputs, field) is None
        else [cell for part in parts for cell in getattr(part.inputs, field)]
        for field in ("texts", "contexts", "categories")
    ]
    extra = {
        name: [
            cell for part in parts for cell in (part.inputs.extra or {}).get(name, [""] * len(part))
        ]
        for name in {name for part in parts for name in part.inputs.extra or ()}
    }
    inputs = Inputs(columns[0] or [], columns[1], columns[2], extra=extra or None)
    return Corpus(inputs, parts[0].heads, np.vstack([part.targets for part in parts]))


def head_slices(heads: Sequence[Head]) -> list[slice]:
    """Each head's columns among the targets, logits or probabilities of all."""
    bounds = accumulate((len(head.labels) for head in heads), initial=0)
    return [slice(*pair) for pair in pairwise(bounds)]


def inputs_from_table(table: Table, columns: Columns, *, packed: bool = False) -> Inputs:
    texts = (table.packed if packed else table.strings)(columns.text or "")
    contexts, categories, communities = (
        None if name is None else table.strings(name)
        for name in (columns.context, columns.categories, columns.community)
    )
    extra = {name: table.strings(name) for name in columns.extra} or None
    return Inputs(texts, contexts, categories, table.place, None, extra, communities).checked()


def corpus_from_table(table: Table, columns: Columns, positive: Label | None = None) -> Corpus:
    """For a table whose labels are known to be plain, such as a public set's."""
    cells = {name: table.frame[name].to_list() for name in columns.labels}
    return new_corpus(inputs_from_table(table, columns), cells, positive, from_file=True)


def new_corpus(
    inputs: Inputs, cells: Mapping[str, Sequence[Any]], positive: Label | None, *, from_file: bool
) -> Corpus:
    """A corpus with a head for each column of cells."""
    heads = tuple(
        head_from(name, values, positive, from_file=from_file) for name, values in cells.items()
    )
    return labelled_corpus(inputs, heads, list(cells.values()))


def labelled_corpus(
    inputs: Inputs, heads: Sequence[Head], cells: Sequence[Sequence[Any] | None]
) -> Corpus:
    """The rows that have a label for any of these heads."""
    targets = np.hstack(
        [
            targets_for(head, [None] * len(inputs) if values is None else values, inputs.place)
            for head, values in zip(heads, cells, strict=True)
        ]
    )
    corpus, labelled = Corpus(inputs, tuple(heads), targets), targets.any(axis=1)
    if not labelled.any():
        raise HeedfulError(f"{inputs.place(0)} and every row after it: the label is blank.")
    if not labelled.all():
        first = inputs.place(int(np.argmin(labelled)))
        warn(f"Left out {counted(int((~labelled).sum()), 'row')} with no label (first: {first}).")
        corpus = corpus.take(np.flatnonzero(labelled))
    warn_of_blanks(corpus.inputs.blank_count())
    return corpus


def warn_of_blanks(count: int) -> None:
    if count:
        warn(f"Found {counted(count, 'blank text')}. A blank is scored as a text without words.")

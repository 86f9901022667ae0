"""Two models as one: the quick one settles what it is sure of, and the careful one the rest."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from heedful.data.columns import Columns
from heedful.data.corpus import Inputs
from heedful.data.header import plain_name
from heedful.errors import HeedfulError, listing
from heedful.inference.bands import Band, band_scores, below, outside
from heedful.inference.decision import Rule
from heedful.predictors.base import Assessment, Focus, Opener, Predictor
from heedful.predictors.passages import Passages, passages_of, sentences_of
from heedful.predictors.saved import SavedModel
from heedful.report.cascade_card import with_cascade_card
from heedful.storage.bundle import EXTENDED_FORMAT, Bundle
from heedful.storage.seen import remembered
from heedful.storage.stages import joined_stages, stage_of
from heedful.text.language import foreign_to, surely_in
from heedful.text.mending import Mended
from heedful.text.tokens import Tokens
from heedful.version import __version__

QUICK, CAREFUL = "quick", "careful"
_EARLIER = "earlier"
_VERSION = 2  # of the way that rows are routed. The first reads no sentence by itself
_Test = Callable[[np.ndarray, Sequence[Band]], np.ndarray]
_STAGE_NAMES = np.array([CAREFUL, QUICK], object)


def cascade_bundle(
    quick: Bundle,
    careful: Bundle,
    bands: Sequence[Band],
    record: Mapping[str, Any] | None = None,
    *,
    earlier: tuple[Bundle, Sequence[Band]] | None = None,
    sentence_odds: float | None = None,
) -> Bundle:
    """The folder of a cascade, which decides by the careful stage's thresholds.

    `bands` follow the careful stage's heads. `record` tells people how they were chosen.

    Bands are chosen together, and one head's may cover another's errors. So when adapting replaces
    a head, the `earlier` quick stage stays, and must also be sure of a text by its own bands.

    With `sentence_odds`, the careful stage also reads a text's worst sentence by itself, since
    polite words around abuse lower its score. Out of context it is less sure evidence, so its odds
    are multiplied by this.
    """
    stages = {QUICK: quick, CAREFUL: careful}
    routing: dict[str, Any] = {"version": 1, "bands": [band._asdict() for band in bands]}
    if sentence_odds:
        routing |= {"version": _VERSION, "sentence_odds": sentence_odds}
    if earlier:
        stages[_EARLIER], routing["earlier_bands"] = earlier[0], [b._asdict() for b in earlier[1]]
    bundle = joined_stages(stages)
    bundle.manifest = {
        "format": max(EXTENDED_FORMAT, *(own.manifest["format"] for own in stages.values())),
        "heedful": __version__,
        "cascade": routing,
        "training": dict(record or {}),
        **bundle.manifest,
    }
    return with_cascade_card(bundle)


def quick_columns(quick: Predictor, careful: Predictor) -> np.ndarray:
    """Where the quick model has each of the careful model's probabilities."""
    by_name = {plain_name(head.name): at for at, head in enumerate(quick.heads)}
    if by_name.keys() != {plain_name(head.name) for head in careful.heads}:
        raise HeedfulError(
            f"A cascade's models need the same heads, but {quick.name} has "
            f"{listing(head.name for head in quick.heads)} and {careful.name} has "
            f"{listing(head.name for head in careful.heads)}. Train both on the same columns."
        )
    columns = []
    for head in careful.heads:
        at = by_name[plain_name(head.name)]
        own = quick.heads[at]
        if set(own.labels) != set(head.labels):
            raise HeedfulError(
                f"A cascade's models need the same labels, but for {head.name!r}, {quick.name} has "
                f"{listing(own.labels)} and {careful.name} has {listing(head.labels)}. Train both "
                "on the same labels."
            )
        sought = [h.labels[h.positive] for h in (own, head) if h.positive is not None]
        if len(set(sought)) > 1:
            raise HeedfulError(
                f"For {head.name!r}, {quick.name} looks for {sought[0]!r} and {careful.name} for "
                f"{sought[1]!r}. Train both with the same positive label."
            )
        columns += [quick.slices[at].start + own.labels.index(label) for label in head.labels]
    return np.array(columns)


def columns_of_both(quick: Predictor, careful: Predictor) -> Columns:
    return replace(
        careful.columns,
        context=careful.columns.context or quick.columns.context,
        categories=careful.columns.categories or quick.columns.categories,
    )


def in_its_language(model: Predictor, inputs: Inputs, among: np.ndarray) -> np.ndarray:
    """Which of the marked rows are surely in a language that the model declares, if it does."""
    if not model.languages:
        return among
    sure = np.zeros(len(inputs), bool)
    for language in model.languages:
        if len(rows := np.flatnonzero(among & ~sure)):
            texts = model.mend([inputs.texts[row] for row in rows.tolist()]).shown
            sure[rows] = surely_in(language, texts)
    return sure


class Cascade(Predictor):
    """Each row's probabilities all come from one stage, which `decided_by` names."""

    def __init__(
        self,
        bundle: Bundle,
        threads: int | None = None,
        long_texts: str | None = None,
        *,
        name: str | None = None,
    ) -> None:
        stored = bundle.manifest["cascade"]
        if stored["version"] > _VERSION:
            raise HeedfulError(
                f"This cascade is of version {stored['version']}, and this heedful reads up to "
                f"{_VERSION}. Upgrade heedful."
            )
        self.bundle, self.bands = bundle, [Band(**band) for band in stored["bands"]]
        self.quick, self.careful = quick, careful = [
            SavedModel(stage_of(bundle, stage), threads, long_texts) for stage in (QUICK, CAREFUL)
        ]
        self._earlier_bands = [Band(**band) for band in stored.get("earlier_bands", ())]
        self.sentence_odds: float | None = stored.get("sentence_odds")
        self._earlier = None
        if self._earlier_bands:
            self._earlier = SavedModel(stage_of(bundle, _EARLIER), threads, long_texts)
        columns = columns_of_both(quick, careful)
        super().__init__(
            name or "cascade", careful.heads, careful.rules, columns, threads, long_texts
        )
        self.languages, self.cost = careful.languages, careful.cost
        self._quick_columns = quick_columns(quick, careful)
        self._skips_windows = (
            all(head.positive is not None for head in self.heads)
            and all(stage.joining == "worst" for stage in (quick, careful))
            and columns.categories is None
        )
        self._identity = ""

    @property
    def version(self) -> str:
        self._identity = self._identity or self.bundle.identity[:12]
        stages = self.quick, self.careful
        overridden = any(own.joining != own.manifest.inference["long_texts"] for own in stages)
        return f"{self._identity}-{self.long_texts}" if overridden else self._identity

    @property
    def opener(self) -> Opener:
        return partial(Cascade, self.bundle, name=self.name)

    def assess(self, inputs: Inputs) -> Assessment:
        found = super().assess(inputs)
        return found if len(inputs) else found._replace(decided_by=_STAGE_NAMES[:0])

    def _assess(self, inputs: Inputs) -> Assessment:
        probabilities, settled = self._scored(inputs)
        foreign = np.zeros(len(inputs), bool)
        if self.languages:
            own = set(self.quick.languages)
            known = settled & (bool(own) and own <= set(self.languages))
            if len(rows := np.flatnonzero(~known)):
                texts = self.careful.mend(inputs.take(rows).texts).shown
                foreign[rows] = foreign_to(self.languages, texts)
        return Assessment(probabilities, foreign, _STAGE_NAMES[settled.astype(np.int64)])

    def probabilities(self, inputs: Inputs) -> np.ndarray:
        """Skips the search for foreign texts."""
        if not len(inputs):
            return super().probabilities(inputs)
        return self._scored(self.suited(inputs))[0]

    def _scored(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        probabilities, settled = self._settle(inputs)
        if len(rows := np.flatnonzero(~settled)):
            # Passages are cut from the mended text, since mending weighs a text as a whole.
            doubtful = inputs.take(rows)
            doubtful = replace(doubtful, texts=self.mend(doubtful.texts).texts)
            probabilities[rows] = self._carefully(doubtful)
        return probabilities, settled

    def _quickly(self, inputs: Inputs) -> np.ndarray:
        return self.quick.probabilities(inputs).take(self._quick_columns, axis=1)

    def settled(self, inputs: Inputs) -> np.ndarray:
        """Which rows the quick stage decides."""
        return self._settle(inputs)[1]

    def _settle(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The quick stage's probabilities, and the rows for which they stand."""
        probabilities = self._quickly(inputs)
        sure = outside(band_scores(probabilities, self.heads), self.bands)
        return probabilities, self._trusted(inputs, sure, outside)

    def _trusted(self, inputs: Inputs, sure: np.ndarray, test: _Test) -> np.ndarray:
        """Of the rows that pass a test of the bands, those that the careful stage need not read."""
        if self._earlier and sure.any():
            scores = band_scores(self._earlier.probabilities(inputs), self._earlier.heads)
            sure = sure & test(scores, self._earlier_bands)
        return in_its_language(self.quick, inputs, sure)

    def _carefully(self, inputs: Inputs) -> np.ndarray:
        probabilities = self._by_windows(inputs)
        if worst := self._worst_sentences(inputs):
            rows, found = worst[0].rows, worst[1]
            pairs = np.stack([probabilities[rows], found], axis=1).reshape(2 * len(rows), -1)
            probabilities[rows] = self._worst(pairs, 2 * np.arange(len(rows)))
        return probabilities

    def _by_windows(self, inputs: Inputs) -> np.ndarray:
        if not self._skips_windows or not len((cut := passages_of(self.careful, inputs)).rows):
            return self.careful.probabilities(inputs)
        doubtful = self._doubtful(cut)
        # A text with no window to skip is read whole, and scores as it would without a cascade.
        partly = np.unique(cut.rows[~doubtful])
        whole = np.setdiff1d(np.arange(len(inputs)), partly)
        read = np.flatnonzero(doubtful & np.isin(cut.rows, partly))
        probabilities = np.empty((len(inputs), self.slices[-1].stop))
        probabilities[whole] = self.careful.probabilities(inputs.take(whole))
        if len(partly):
            by_window = self.careful.probabilities(cut.inputs.take(read))
            probabilities[partly] = self._worst(by_window, cut.rows[read].searchsorted(partly))
        return probabilities

    def _worst_sentences(self, inputs: Inputs) -> tuple[Passages, np.ndarray] | None:
        """Each row's sentence that the quick stage doubts most, if any, and its probabilities."""
        reads_them = self.sentence_odds and self._skips_windows
        if not reads_them or not len((cut := sentences_of(inputs)).rows):
            return None
        scores = band_scores(self._quickly(cut.inputs), self.heads)
        firsts = np.unique(cut.rows, return_index=True)[1]
        worst = np.lexsort((-scores.max(axis=1), cut.rows))[firsts]
        if not len(worst := worst[~below(scores[worst], self.bands)]):
            return None
        cut = Passages(cut.inputs.take(worst), cut.rows[worst], cut.starts[worst])
        found = self.careful.probabilities(cut.inputs)
        for at, own in enumerate(self.slices):
            found[:, own.start + self.positive(at)] *= self.sentence_odds
            found[:, own] /= found[:, own].sum(axis=1, keepdims=True)
        return cut, found

    def _doubtful(self, cut: Passages) -> np.ndarray:
        """The windows that the careful stage must read. Each text's worst is among them."""
        scores = band_scores(self._quickly(cut.inputs), self.heads)
        harmless = below(scores, self.bands)
        nearness = (scores / [max(band.low, 1e-300) for band in self.bands]).max(axis=1)
        firsts = np.unique(cut.rows, return_index=True)[1]
        harmless[np.lexsort((-nearness, cut.rows))[firsts]] = False
        return ~self._trusted(cut.inputs, harmless, below)

    def _worst(self, by_window: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        joined = np.minimum.reduceat(by_window, firsts)
        positive = [own.start + self.positive(at) for at, own in enumerate(self.slices)]
        joined[:, positive] = np.maximum.reduceat(by_window[:, positive], firsts)
        return joined

    def mend(self, texts: Sequence[str]) -> Mended:
        """Stages that read by different rules are each left to mend for themselves."""
        stages = filter(None, (self.quick, self.careful, self._earlier))
        rules = {
            (own.manifest.versions.text_pipeline, not own.columns.categories) for own in stages
        }
        return self.careful.mend(texts) if len(rules) == 1 else Mended(texts)

    def tokenise(self, texts: Sequence[str]) -> Tokens:
        return self.careful.tokenise(texts)

    def focus(self, one: Inputs, head: int) -> Focus:
        """The stage that decided. Of a long text, the window that weighed most with that stage."""
        settled = bool(self._settle(one)[1][0])
        stage = self.quick if settled else self.careful
        own = stage.head_index(self.heads[head].name)
        if not settled and (worst := self._worst_sentences(one)):
            (sentence, found), column = worst, self.slices[head].start + self.positive(head)
            if found[0, column] > self._by_windows(one)[0, column]:
                return Focus(stage, stage.suited(sentence.inputs), own, int(sentence.starts[0]))
        # Each token removed costs a pass over the text, which only the quick stage can afford.
        by_worst = not settled and stage.joining == "worst"
        fits = len(stage.tokenise(one.texts).word_ids) <= stage.cost.explained_tokens
        if (fits and not by_worst) or not len((cut := passages_of(stage, one)).rows):
            return Focus(stage, stage.suited(one), own)
        read = np.arange(len(cut.rows))
        if stage.joining in ("first", "last"):
            read = read[[0 if stage.joining == "first" else -1]]
        elif self._skips_windows and not settled:
            read = read[self._doubtful(cut)]
        label = stage.heads[own].positive
        if label is None:
            label = int(stage.choices(stage.probabilities(one), own)[0])
        scores = stage.probabilities(cut.inputs.take(read))[:, stage.slices[own].start + label]
        window = read[scores.argmax()]
        return Focus(stage, stage.suited(cut.inputs.take([window])), own, int(cut.starts[window]))

    def with_rule(self, head: int, rule: Rule, rows: int) -> Predictor:
        """The bands stay, so every text keeps its stage and its scores."""
        careful = self.careful.with_rule(head, rule, rows).to_bundle()
        bundle = Bundle(self.bundle.files)
        stages = dict(self.bundle.manifest["stages"])
        stages[CAREFUL] = stages[CAREFUL] | {"manifest": careful.manifest}
        bundle.manifest = self.bundle.manifest | {"stages": stages}
        return Cascade(with_cascade_card(bundle), self.threads, self.long_texts, name=self.name)

    def has_seen(self, texts: Sequence[str]) -> np.ndarray | None:
        """The rows of every stage. Texts that only chose bands gave no label, and do not count."""
        stages = filter(None, (self.quick, self.careful, self._earlier))
        return remembered([stage.seen for stage in stages], texts)

    def remembering(self, texts: Sequence[str]) -> Predictor:
        other = copy(self)
        other.careful, other._identity = self.careful.remembering(texts), ""
        stages = {name: stage_of(self.bundle, name) for name in self.bundle.manifest["stages"]}
        other.bundle = joined_stages(stages | {CAREFUL: other.careful.bundle})
        other.bundle.manifest = self.bundle.manifest | other.bundle.manifest
        with_cascade_card(other.bundle)
        return other

    def as_earlier(self, *, replacing: bool) -> tuple[Bundle, list[Band]] | None:
        """What an adapted cascade must keep, so that the bands of the heads that it keeps hold."""
        if self._earlier:
            return self._earlier.bundle, self._earlier_bands
        bands = [self.bands[self.head_index(head.name)] for head in self.quick.heads]
        return (self.quick.bundle, bands) if replacing else None

    def drop_files(self) -> None:
        self._identity = self._identity or self.bundle.identity[:12]
        del self.bundle
        for stage in filter(None, (self.quick, self.careful, self._earlier)):
            stage.drop_files()

    def to_bundle(self) -> Bundle:
        return self.bundle

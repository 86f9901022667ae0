"""Runs the direct path of a model of any family, on the pretrained layers of `fast`."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from scipy import sparse

from heedful.data.corpus import Inputs, head_slices
from heedful.families.fast.engine import FastEngine
from heedful.families.fast.pretrained import blank_model, no_ngrams
from heedful.families.fast.roles import has_sweeps
from heedful.families.fast.settings import FastInference, FastSettings
from heedful.families.fast.word_cache_kernel import LEXICON_KEY
from heedful.families.fast.workspace import Workspace
from heedful.inference.guide import GUIDE_FILE, Views, Weights, Words
from heedful.records import Head
from heedful.storage.bundle import GUIDED_FORMAT, SWEPT_FORMAT, Bundle
from heedful.text.lexicon import Lexicon
from heedful.text.versions import latest_version

_WEIGHTS_FILE = "guide.safetensors"
_OWN = "guide-"  # leads the name of a file that differs from the model's own
_ONE_HEAD = (Head("", (0, 1)),)


class FastReader:
    """`bundle` holds a `fast` model that has learned nothing, and its settings."""

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        self.files, self.manifest = dict(bundle.files), bundle.manifest
        settings = FastInference(**bundle.manifest["inference"])
        self.engine = FastEngine(bundle, settings, _ONE_HEAD, threads)
        self.pipeline, self.pieces = self.engine.pipeline, self.engine.features.vocabulary.pieces

    @cached_property
    def vectors(self) -> np.ndarray:
        vectors = self.engine.features.vocabulary.vectors(slice(None))
        uses = 1 / np.arange(10, len(vectors) + 10, dtype=np.float32)  # by Zipf's law
        vectors -= uses @ vectors / uses.sum()
        vectors /= np.sqrt(np.einsum("pd,pd->p", vectors, vectors))[:, None] + 1e-9
        return vectors

    def views(self, texts: Sequence[str]) -> Views:
        parts: dict[int, Words] = {}

        def collect(rows: slice, bounds: np.ndarray, work: Workspace) -> None:
            parts[rows.start] = self.words_in(bounds, work)

        channels = self.engine.mixed_channels(Inputs(texts), collect)
        return Views(channels, Words.joined([parts[start] for start in sorted(parts)]))

    def words_in(self, bounds: np.ndarray, work: Workspace) -> Words:
        """A copy of what the kernels left behind."""
        piece_bounds = work.words.piece_bounds[bounds]
        lengths = np.diff(piece_bounds)
        windows = np.maximum(lengths / self.engine.features.settings.window, 1).astype(np.float32)
        counts = np.repeat(1 / np.sqrt(lengths * windows, dtype=np.float32), lengths)
        layout = counts, work.words.pieces[: len(counts)].astype(np.int32), piece_bounds
        pieces = sparse.csr_matrix(layout, shape=(len(lengths), len(self.pieces)))
        keys = work.words.entries[: bounds[-1], LEXICON_KEY].copy()
        return Words(pieces, keys, bounds.copy(), windows)


@cache
def pretrained_reader() -> FastReader:
    settings, bundle = FastSettings(model="fast").for_inference(), Bundle()
    blank_model(bundle, settings, _ONE_HEAD)
    bundle.manifest = {
        "inference": settings.model_dump(),
        "text_pipeline": latest_version(),
        "columns": {"categories": None},
    }
    return FastReader(bundle)


class Guide:
    """What the direct path adds to the logits of a model's first member."""

    def __init__(
        self, reader: FastReader, weights: Weights, heads: Sequence[Head], long_texts: str
    ) -> None:
        self.reader, self.weights, self.heads = reader, weights, heads
        towers = {
            "towers": np.ascontiguousarray(weights.channels.T)[None],
            "tower_bias": np.zeros((1, head_slices(heads)[-1].stop), np.float32),
        }
        self._engine = reader.engine.with_heads(towers, no_ngrams(heads), long_texts)

    def logits(self, inputs: Inputs) -> np.ndarray:
        of_words = np.empty((len(inputs), len(self.weights.bias)), np.float32)

        def add(rows: slice, bounds: np.ndarray, work: Workspace) -> None:
            of_words[rows] = self.weights.of_words(self.reader.words_in(bounds, work))

        return self._engine.logits(Inputs(inputs.texts), listener=add)[:, 0] + of_words

    @classmethod
    def load(cls, bundle: Bundle, heads: Sequence[Head], threads: int, long_texts: str) -> "Guide":
        stored, arrays = bundle.json(GUIDE_FILE), bundle.arrays(_WEIGHTS_FILE)
        own = Bundle({name: bundle.files[key] for name, key in stored["files"].items()})
        own.manifest = stored["manifest"]
        reader = FastReader(own, threads)
        terms = tuple(
            (Lexicon(entries, reader.pipeline.tokenise), arrays.pop(f"terms {number}"))
            for number, entries in enumerate(stored["terms"])
        )
        return cls(reader, Weights(**arrays, terms=terms), heads, long_texts)

    def save(self, bundle: Bundle) -> None:
        """After the model's own files and manifest, since it shares those that are the same."""
        needed = SWEPT_FORMAT if has_sweeps(self.reader.engine.weights) else GUIDED_FORMAT
        bundle.manifest["format"] = max(bundle.manifest["format"], needed)
        keys, weights = {}, self.weights
        for name, content in self.reader.files.items():
            keys[name] = name if bundle.files.get(name) == content else _OWN + name
            bundle.files[keys[name]] = content
        used = [(lexicon, rows) for lexicon, rows in weights.terms if rows.any()]
        entries = [lexicon.entries for lexicon, _ in used]
        bundle.add_json(
            GUIDE_FILE, {"manifest": self.reader.manifest, "files": keys, "terms": entries}
        )
        arrays = {f"terms {number}": rows for number, (_, rows) in enumerate(used)}
        arrays |= {"channels": weights.channels, "pieces": weights.pieces, "bias": weights.bias}
        bundle.add_arrays(_WEIGHTS_FILE, arrays)

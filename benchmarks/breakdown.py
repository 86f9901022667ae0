"""Where `fast` spends a text's time on one thread, beside the limit that memory sets.

Scanning and word look-up are kernels of their own, and are timed as they run. The network, its
table rows and the n-grams share one. So that is also run without the n-grams, and then with every
piece given the same row, and each part is a difference.

A step's limit is the time of a loop that only fetches the same lines of the same table, in the same
order, with all the cache to itself and each line asked for early.
"""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import heedful
from benchmarks.measuring import seconds
from benchmarks.pages import publish, record
from heedful.compiled.compiling import kernel
from heedful.compiled.vector_kernel import LINE_BYTES, prefetch
from heedful.data.corpus import Inputs
from heedful.data.in_memory import inputs_from
from heedful.families.fast.word_cache_kernel import PLAIN_KEY
from heedful.features.ngram_kernel import MOST_GRAMS, bucket_characters, bucket_words
from heedful.report.markdown import table
from heedful.text.keys import bounds_of, spell_out

TURNS = 5
STEPS = {
    "bytes": "Bytes: finding each text's UTF-8, and taking out HTML and mojibake",
    "tokens": "Tokens: folding, splitting and hashing",
    "tags": "Tags and pieces: the word cache, and all the work on a new word",
    "rows": "Table rows: waiting for each piece's",
    "network": "The network's arithmetic",
    "ngrams": "N-grams: pairs of words, and the sums",
    "python": "Python, with calibration and labels",
}


@kernel
def _fetch(table: np.ndarray, rows: np.ndarray, lines_ahead: int) -> int:
    width, total = table.shape[1], 0
    ahead = max(lines_ahead * LINE_BYTES // max(width, LINE_BYTES), 1)
    for at in range(len(rows) - ahead):
        coming, row = table[rows[np.uint64(at + ahead)]], table[rows[np.uint64(at)]]
        offset = 0
        while offset < width:
            prefetch(coming, offset)
            total += row[np.uint64(offset)]
            offset += LINE_BYTES
    return total


def _fetching(table: np.ndarray, rows: np.ndarray) -> float:
    """At the best of several distances."""
    lines, rows = table.reshape(len(table), -1).view(np.uint8), rows.astype(np.uint32)
    return min(seconds(_fetch, lines, rows, ahead) for ahead in (16, 32, 64) * TURNS)


def _turn(folder: Path, texts: list[str], without: tuple[str, ...] = ()) -> Counter[str]:
    """Seconds in each kernel, with a cold word cache."""
    model, spent = heedful.load(folder, threads=1), Counter[str]()
    engine = model._predictor.engine

    def timed(name: str, step: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            start = time.perf_counter()
            found = step(*arguments)
            spent[name] += time.perf_counter() - start
            return found

        return run

    work, tables = engine._workspace(), engine._tables
    if "rows" in without:
        work = work._replace(
            pieces=work.pieces._replace(numbers=np.zeros_like(work.pieces.numbers))
        )
    if "ngrams" in without:
        empty = np.zeros((len(tables.wide.table), 0), np.float32)
        engine._tables = tables._replace(wide=tables.wide._replace(table=empty))
    kernels = {"tokens": "scan_texts", "tags": "read_words", "scoring": "score_texts"}
    steps = {field: timed(name, getattr(work, field)) for name, field in kernels.items()}
    engine._idle.append(work._replace(**steps))
    engine.pipeline.encode = timed("bytes", engine.pipeline.encode)
    model._inputs = timed("bytes", model._inputs)
    model.predict(texts[:1])
    spent.clear()
    whole = seconds(model.predict, list(texts))
    spent["python"] = whole - spent.total()
    return spent


def times(folder: Path, texts: list[str]) -> dict[str, float]:
    forms = (), ("ngrams",), ("ngrams", "rows")
    turns = [[_turn(folder, texts, without) for without in forms] for _ in range(TURNS)]
    whole, plain, bare = (
        {step: float(np.median([turn[step] for turn in own])) for step in own[0]}
        for own in zip(*turns, strict=True)
    )
    whole["ngrams"] = whole.pop("scoring") - plain["scoring"]
    return whole | {"rows": plain["scoring"] - bare["scoring"], "network": bare["scoring"]}


def limits(folder: Path, texts: list[str]) -> dict[str, float]:
    engine, seen = heedful.load(folder, threads=1)._predictor.engine, []

    def note(rows: slice, bounds: np.ndarray, work: Any) -> None:
        count, words = bounds[-1], work.words
        pieces, plain = words.pieces[: words.piece_bounds[count]], words.entries[:count, PLAIN_KEY]
        seen.append([own.copy() for own in (work.scanned.keys[:count], plain, pieces)])
        seen[-1].append(np.diff(bounds))

    engine.logits(Inputs(texts), listener=note)
    keys, plain, pieces, lengths = map(np.concatenate, zip(*seen, strict=True))
    of_words = np.empty(2 * (len(keys) + len(texts)), np.uint32)
    contexts, bounds = np.zeros(len(texts), np.uint64), np.zeros(len(texts) + 1, np.int64)
    bucket_words(plain, bounds_of(lengths), contexts, of_words, bounds)
    words = engine.pipeline.tokenise(texts).words
    of_letters, bounds = np.empty(MOST_GRAMS * len(words), np.uint32), np.zeros(len(words) + 1, int)
    bucket_characters(*spell_out(words), of_letters, bounds)
    cache, ngrams = engine._workspace().cache.keys, engine._tables.wide.table
    data = inputs_from(texts, packed=True).texts.encoded()[0]
    lines = data[: len(data) - len(data) % LINE_BYTES].reshape(-1, LINE_BYTES).copy()
    return {
        "bytes": _fetching(lines, np.arange(len(lines))),
        "tags": _fetching(cache, keys % len(cache)) + _fetching(ngrams, of_letters[: bounds[-1]]),
        "rows": _fetching(engine._tables.net.roles, pieces),
        "ngrams": _fetching(ngrams, of_words[1::2]),
    }


def breakdown(folder: Path, texts: list[str]) -> None:
    spent, least = (
        {step: round(1e9 * own / len(texts)) for step, own in measure(folder, texts).items()}
        for measure in (times, limits)
    )
    record("breakdown", {"nanoseconds": spent, "limits": least})
    total = sum(spent.values())
    lines = [
        [name, f"{spent[step]:,}", f"{spent[step] / total:.0%}", least.get(step, "")]
        for step, name in STEPS.items()
    ]
    lines.append(["All", f"{total:,}", "100%", f"{sum(least.values()):,}"])
    header = ["Step", "Nanoseconds a text", "Share", "Limit set by memory"]
    publish("docs/benchmarks.md", "breakdown", table(header, lines))

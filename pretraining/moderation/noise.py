"""Noisy spellings to train on. `heedful evaluate --check tricks` has other forms, kept unseen."""

import random
import re
from collections.abc import Callable

import polars as pl
from polars import col

_LONGEST_NOISY = 160  # letters
_WORD = re.compile(r"https?://\S+|[@#&]\w+|([^\W\d_]{3,})")  # links and tags are left alone
_KEYS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {key: row[max(at - 1, 0) : at + 2] for row in _KEYS for at, key in enumerate(row)}
_SYMBOLS = dict(
    zip("abcegiklostuvx", "@4 86 (¢ 3€ 96 1!| q 1|£ 0°ø $5z 7+ vµ u ×".split(), strict=True)
)
_MARKED = dict(zip("aceinosuy", "áàâäåα çć éèêëε íìîïıι ñη óòôöο šś úùûüυ ýÿ".split(), strict=True))
_CYRILLIC_AS_LATIN = dict(zip("абезиклмнопрстухч", "a6e3uklmhonpctyx4", strict=True))
_SOUNDS = [
    pair.split(">")
    for pair in """f>ph ph>f ck>k ck>cc ck>q c>k k>c s>z ss>z er>a er>uh ing>in oo>u u>oo i>y y>ie
    i>ee ea>ee th>d wh>h ch>tch ch>sh gg>g ll>l ew>oo ou>u it>yt x>ks o>aw ate>8 u>a e>a""".split()
]


def _place(word: str, source: random.Random) -> int:
    return source.randrange(1, len(word))


def _dropped(word: str, source: random.Random) -> str:
    at = _place(word, source)
    return word[:at] + word[at + 1 :]


def _doubled(word: str, source: random.Random) -> str:
    at = source.randrange(len(word))
    return word[:at] + word[at] * source.choice((1, 1, 2, 4)) + word[at:]


def _swapped(word: str, source: random.Random) -> str:
    at = _place(word, source)
    return word[: at - 1] + word[at] + word[at - 1] + word[at + 1 :]


def _inserted(marks: str) -> Callable[[str, random.Random], str]:
    def insert(word: str, source: random.Random) -> str:
        at = _place(word, source)
        return word[:at] + source.choice(marks) + word[at:]

    return insert


def _masked(word: str, source: random.Random) -> str:
    at = source.randrange(1, len(word) - 1)
    count = source.randint(1, min(len(word) - 1 - at, 3))
    return word[:at] + source.choice("***#_-.x%?") * count + word[at + count :]


def _replaced(table: dict[str, str], most: int) -> Callable[[str, random.Random], str]:
    def replace(word: str, source: random.Random) -> str:
        places = [at for at, letter in enumerate(word) if letter in table]
        chosen = source.sample(places, min(len(places), source.randint(1, most)))
        return "".join(source.choice(table[c]) if at in chosen else c for at, c in enumerate(word))

    return replace


def _by_sound(word: str, source: random.Random) -> str:
    fitting = [pair for pair in _SOUNDS if pair[0] in word]
    return word.replace(*source.choice(fitting), 1) if fitting else _dropped(word, source)


NOISES: list[Callable[[str, random.Random], str]] = [
    _dropped,
    _doubled,
    _swapped,
    _masked,
    _by_sound,
    _by_sound,
    _inserted(" "),
    _inserted(".-_'*,"),
    _inserted("abcdefghijklmnopqrstuvwxyz"),
    _replaced(_NEIGHBOURS, 1),
    _replaced(_SYMBOLS | _CYRILLIC_AS_LATIN, 1),
    _replaced(_SYMBOLS | _CYRILLIC_AS_LATIN, 4),
    _replaced(_MARKED, 3),
    lambda word, source: word[0] + re.sub("[aeiou]", "", word[1:]),
    lambda word, source: source.choice("  .-_*").join(word),
    lambda word, source: "".join(source.choice((c, c.upper())) for c in word),
    lambda word, source: word + source.choice(("z", "zz", "1", "123", "x", "h")),
]


def with_noise(text: str, telling: set[str], source: random.Random) -> str:
    """The text in one kind of disguise. As people do, it hides the `telling` words first."""
    kind = source.randrange(len(NOISES) + 2)
    if kind >= len(NOISES):
        glue, share = source.choice(("", "", "", "_", "-", ".")), source.choice((0.3, 0.5, 1))
        return re.sub(" ", lambda _: glue if source.random() < share else " ", text)
    words = [found[1].lower() for found in _WORD.finditer(text) if found[1]]
    share = source.choice((1.0, 1.0, 2.0, 0.5 * len(words))) / max(len(words), 1)
    if telling.intersection(words):
        share *= source.random() < 0.4

    def one(found: re.Match[str]) -> str:
        chosen = found[1] and source.random() < (0.85 if found[1].lower() in telling else share)
        return NOISES[kind](found[1], source) if chosen else found[0]

    return _WORD.sub(one, text)


def disguised(rows: pl.DataFrame, telling: set[str], share: float, seed: int) -> pl.DataFrame:
    """Harmless rows get noise too, or the noise itself would be learned as abuse."""
    source = random.Random(seed)
    fits = (col("text").str.len_chars() < _LONGEST_NOISY) & ~col("lang").is_in(["ja", "ko", "zh"])
    chances = rows.select(fits * pl.when(lang="en").then(share).otherwise(0.6 * share)).to_series()
    texts = [
        with_noise(text, telling, source) if source.random() < chance else text
        for text, chance in zip(rows["text"], chances, strict=True)
    ]
    return rows.with_columns(text=pl.Series(texts, dtype=pl.String))

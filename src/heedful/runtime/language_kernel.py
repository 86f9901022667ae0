"""Whether a text is plainly not English, from words that `fast` has looked up already."""

import numpy as np

from heedful.compiling import helper
from heedful.runtime.word_cache_kernel import FIRST_PIECE, PIECE_COUNT
from heedful.text.scan_kernel import CASE, FIRST_LETTER, KIND, LAST_LETTER, TITLE_CASE, WORD

_EVERYDAY, _FAMILIAR = 500, 5000  # ranks in the vocabulary
_FEWEST_WORDS = 5  # fewer are often a name, slang or a typo


@helper
def is_foreign(tokens: np.ndarray, letters: np.ndarray, numbers: np.ndarray, count: int) -> bool:
    words = other_script = everyday = strange = 0
    for token in range(count):
        first = tokens[token, FIRST_LETTER]
        if tokens[token, KIND] != WORD:
            continue
        if letters[first] >= 0x370:
            other_script += 1
        elif token and tokens[token, CASE] == TITLE_CASE:  # names belong to every language
            continue
        elif tokens[token, LAST_LETTER] - first > 1:  # and so do lone letters
            rank = numbers[token, FIRST_PIECE] if numbers[token, PIECE_COUNT] == 1 else 1 << 16
            words, everyday, strange = (
                words + 1,
                everyday + (rank < _EVERYDAY),
                strange + (rank > _FAMILIAR),
            )
    if other_script > 2 * words:
        return other_script > 1 or count == 1
    return words >= _FEWEST_WORDS and 5 * everyday <= words and 5 * strange >= 3 * words

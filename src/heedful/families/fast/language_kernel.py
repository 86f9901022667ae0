"""Whether a text is plainly not English, from words that `fast` has looked up already."""

import numpy as np

from heedful.compiled.compiling import branching_kernel, merged
from heedful.text.scan_kernel import CASE, FIRST_LETTER, KIND, LAST_LETTER, TITLE_CASE, WORD

_EVERYDAY, _FAMILIAR = 500, 5000  # ranks in the vocabulary
_FEWEST_WORDS = 5  # fewer are often a name, slang or a typo


@merged
def _is_foreign(
    tokens: np.ndarray, letters: np.ndarray, piece_bounds: np.ndarray, pieces: np.ndarray
) -> bool:
    words = other_script = everyday = strange = 0
    for token in range(len(tokens)):
        first = tokens[token, FIRST_LETTER]
        if tokens[token, KIND] != WORD or tokens[token, LAST_LETTER] == first:
            continue
        if letters[first] >= 0x370:
            other_script += 1
        elif token and tokens[token, CASE] == TITLE_CASE:  # names belong to every language
            continue
        elif tokens[token, LAST_LETTER] - first > 1:  # and so do lone letters
            whole = piece_bounds[token + 1] - piece_bounds[token] == 1
            rank = pieces[piece_bounds[token]] if whole else 1 << 16
            words += 1
            everyday += rank < _EVERYDAY
            strange += rank > _FAMILIAR
    if other_script > 2 * words:
        return other_script > 1 or len(tokens) == 1
    return words >= _FEWEST_WORDS and 5 * everyday <= words and 5 * strange >= 3 * words


@branching_kernel
def mark_foreign(
    bounds: np.ndarray,
    tokens: np.ndarray,
    letters: np.ndarray,
    piece_bounds: np.ndarray,
    pieces: np.ndarray,
    foreign: np.ndarray,
) -> None:
    for text in range(len(foreign)):
        first, last = bounds[text], bounds[text + 1]
        foreign[text] = _is_foreign(tokens[first:last], letters, piece_bounds[first:], pieces)

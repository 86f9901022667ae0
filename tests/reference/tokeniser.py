"""The tokeniser's rules in plain Python and patterns."""

import itertools
import unicodedata
from dataclasses import dataclass

import regex

from heedful.text import fold_kernel as fold
from pretraining.characters import class_of, entities, folding, lookalikes

ENTITY = regex.compile(r"(?=[^;]{1,9};)(?:#([0-9]+)|#[xX]([0-9a-fA-F]+)|([A-Za-z0-9]+));")
ENTITIES, LOOKALIKES = entities(), lookalikes()

# Patterns see each character as itself if it is ASCII, and else as a stand-in for its class.
ALPHABET, LETTER, DIGIT, MARK, UNSPACED, SYMBOL, PICTURE, FLAG, MODIFIER, JOINER = "ABCDEFGHIJ"
STAND_INS = {
    fold.LETTER: LETTER,
    fold.DIGIT: DIGIT,
    fold.MARK: MARK,
    fold.UNSPACED: UNSPACED,
    fold.SYMBOL: SYMBOL,
    fold.PICTURE: PICTURE,
    fold.FLAG_HALF: FLAG,
    fold.MODIFIER: MODIFIER,
    fold.INVISIBLE: JOINER,
}
NEW_SENTENCE = "K"  # a "!" between a small letter and a capital
L, N, W = "[a-zAB]", "[0-9C]", "[a-zAB0-9CD]"
CLITIC = rf"(?:n't|'(?:re|ve|ll|s|m|d))(?!{W})"
IN_WORD = rf"(?:(?!n't(?!{W})){W})"
BRIDGE = rf"""(?: (?!{CLITIC})'(?={L}) | (?<={N})[.,:](?={N}) | !(?={L}) | [$@*]++(?={L}) )"""
WORD_REST = rf"(?:{IN_WORD}|{BRIDGE}|(?<={L})(?:\$[$@*]*+|\*[$@*]++))*"
LONE = rf"[a-zA](?!{W}|')"
RULES = [
    ("spelled", rf"{LONE}(?P<gap>[ ._-]){LONE}(?:(?P=gap){LONE})+"),
    ("link", rf"(?:http://|https:/|www\.)[^ EGHIJ]*(?<![.,;:!{NEW_SENTENCE}?)\]}}'\"])"),
    ("word", rf"n't(?!{W}){WORD_REST}|{W}{WORD_REST}|E"),
    ("emoji", "HH?|[GI](?:I|JG)*"),
    ("mention", rf"@(?!D)(?:{W}|_)+"),
    ("hashtag", rf"\#(?!D)(?:{W}|_)+"),
    ("word", rf"\$(?={L}){WORD_REST}|{CLITIC}"),
    ("emoji", rf"(?:[:;=][-']?+(?P<m>[)(\][/\\|*dpo3])(?P=m)*+|<3++)(?!{W})"),
    ("punctuation", "."),
]
RULES = [(kind, regex.compile(pattern, regex.VERBOSE)) for kind, pattern in RULES]


@dataclass
class Folded:
    character: str
    capital: bool
    start: int
    end: int


def decoded(text):
    """Each character with its span, entities decoded."""
    at = 0
    while at < len(text):
        character, start, at = text[at], at, at + 1
        while character == "&" and (found := ENTITY.match(text, at)):
            point = (
                ENTITIES.get(found[3], 0)
                if found[3]
                else int(found[1] or found[2], 10 if found[1] else 16)
            )
            if not 0 < point < 0x110000 or 0xD800 <= point < 0xE000:
                break
            character, at = chr(point), found.end()
        yield character, start, at


def fold_text(text):
    folded = []
    for character, start, end in decoded(text):
        for part, capital in folding(character):
            if class_of(part) == fold.INVISIBLE:
                before = class_of(folded[-1].character) if folded else fold.SPACE
                if before >= fold.SYMBOL:
                    folded[-1].end = end
                if part != "\u200d" or before not in (fold.PICTURE, fold.MODIFIER):
                    continue
            folded.append(Folded(part, capital, start, end))
    ordered = unicodedata.normalize("NFD", "".join(item.character for item in folded))
    for item, character in zip(folded, ordered, strict=True):
        item.character = character
    return folded


def as_pattern_sees(folded):
    seen = []
    for at, item in enumerate(folded):
        group, character = class_of(item.character), item.character
        if (
            character == "!"
            and 0 < at < len(folded) - 1
            and folded[at + 1].capital
            and not folded[at - 1].capital
        ):
            character = NEW_SENTENCE
        elif not character.isascii():
            character = (
                ALPHABET if group == fold.LETTER and ord(character) < 0x530 else STAND_INS[group]
            )
        seen.append(character)
    return "".join(seen)


def next_token(folded, seen, at):
    for kind, pattern in RULES:
        if not (found := pattern.match(seen, at)):
            continue
        if kind == "spelled" and set(found[0][::2]) <= set("aeioruy"):
            continue
        if kind == "link" and len(found[0]) <= 4:
            continue
        end = found.end()
        if kind == "punctuation" and seen[at] not in "@#":
            while end < len(seen) and folded[end].character == folded[at].character:
                end += 1
        return kind, end
    raise AssertionError


def spelling(characters):
    runs = [(c, len(list(run))) for c, run in itertools.groupby(characters)]
    word = "".join(c * (count if class_of(c) == fold.DIGIT else min(count, 3)) for c, count in runs)
    others = {c for c in word if 0x370 <= ord(c) < 0x530}
    if regex.search("[a-z]", word) and others <= LOOKALIKES.keys():
        return "".join(LOOKALIKES.get(c, c) for c in word)
    return word


def tokenise(text):
    """Each token's spelling, start, end and kind."""
    folded, tokens, at = fold_text(text), [], 0
    seen = as_pattern_sees(folded)
    while at < len(seen):
        if seen[at] in (" ", JOINER):
            at += 1
            continue
        kind, end = next_token(folded, seen, at)
        while end < len(seen) and (seen[end] == MARK or folded[end].start == folded[end - 1].start):
            end += 1
        characters = [item.character for item in folded[at : end : 2 if kind == "spelled" else 1]]
        if regex.fullmatch(rf"{N}[^a-zAB]*", seen[at:end]):
            kind = "number"
        word = "http" if kind == "link" else spelling(characters)
        tokens.append(
            (word, folded[at].start, folded[end - 1].end, kind.replace("spelled", "word"))
        )
        at = end
    return tokens

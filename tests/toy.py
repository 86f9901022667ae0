"""Made-up rows whose labels follow from a word or two."""

import random

KIND = ["lovely", "great", "wonderful", "helpful"]
UNKIND = ["awful", "stupid", "horrible", "useless"]
FILLERS = (
    "the a this that report garden bus song film soup is was seems today again here very so".split()
)
WORDS = [*KIND, *UNKIND, *FILLERS, "rose", "finger"]


def sentence(source, *cues):
    words = source.choices(FILLERS, k=source.randint(2, 9))
    for cue in cues:
        words.insert(source.randint(0, len(words)), cue)
    return " ".join(words)


def easy_rows(count, seed=0, labels=("not rude", "rude")):
    source = random.Random(seed)
    texts = [sentence(source, source.choice(UNKIND if row % 2 else KIND)) for row in range(count)]
    return texts, [labels[row % 2] for row in range(count)]


def made_up_words(count, seed):
    source = random.Random(seed)
    return ["zq" + "".join(source.choices("bcdfghjklmnpvw", k=5)) for _ in range(count)]

"""The choices behind the encoder of builtin:moderation."""

from pathlib import Path

WORK = Path(__file__).parents[2] / ".cache/moderation"
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WINDOW = 56  # tokens

# Nobody labelled these for abuse. Their rows without a harsh word are taken to be harmless.
ASSUMED_HARMLESS = ("goemotions", "reddit-titles", "tatoeba")
# These were sampled to be rich in abuse. In training their logits are raised by so much, so that
# their languages and topics do not look toxic in themselves.
OFFSETS = {
    **dict.fromkeys(("beep", "cold", "kmhas", "roman-urdu", "uli", "rtp-lx"), 0.8),
    **dict.fromkeys(("civil-spans", "civil-toxic", "hatexplain", "measuring-hate-speech"), 1.0),
    **dict.fromkeys(("germeval18", "jigsaw", "sbic", "surge"), 0.5),
}

LESSONS = 16
# The rows of each set in one lesson. The sets made to be hard have the most.
ROWS = {
    "dynahate": 2_900,
    "model-written": 2_800,
    "jigsaw": 1_700,
    "rtp-lx": 1_100,
    "gahd": 750,
    "model-labelled": 1_000,
    "tatoeba": 500,
    **dict.fromkeys(("cold", "sbic"), 400),
    **dict.fromkeys(("cad", "reddit-identity", "told-br"), 280),
    **dict.fromkeys(("kmhas", "mpold"), 220),
    **dict.fromkeys(("germeval18", "goemotions", "hatemoji", "roman-urdu", "uli"), 170),
    **dict.fromkeys(("civil-spans", "hatexplain", "jigsaw-multilingual", "reddit-titles"), 120),
    **dict.fromkeys(("civil", "convabuse", "measuring-hate-speech"), 90),
    **dict.fromkeys(("beep", "bold-wiki", "gab-hate", "reddit-br", "stormfront"), 60),
    **dict.fromkeys(("ja-toxic", "offenseval-tr", "surge"), 30),
}
# More harmless rows that name a group. In the sets on hate, most rows that name one are hateful.
ROWS_ABOUT_GROUPS = {"model-written": 350, "jigsaw": 250, "tatoeba": 250, "reddit-titles": 100}
# And more of the shortest such rows, such as slogans and titles, in which the name weighs most.
SHORT_ROWS_ABOUT_GROUPS = {"model-written": 450, "reddit-titles": 200, "reddit-identity": 150}
SPLICES = 1_000
NOISY_SHARE = 0.14  # of the short rows, which get a disguised spelling

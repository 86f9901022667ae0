"""The heads and the languages of the built-in models."""

from heedful.records import Head

HEADS = (
    "toxicity",
    "severe_toxicity",
    "identity_attack",
    "insult",
    "profanity",
    "threat",
    "hate",
    "sexually_explicit",
)
BINARY_HEADS = tuple(Head(name, (0, 1), 1) for name in HEADS)
# A text that is any of these is also toxic. Swearing and talk of sex need not be.
KINDS_OF_TOXICITY = ("severe_toxicity", "identity_attack", "insult", "threat", "hate")
LANGUAGES = "ar cs de en es fr hi hi-Latn id it ja ko nl pl pt ru sv zh".split()  # Perspective's

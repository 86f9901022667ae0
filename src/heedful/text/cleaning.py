"""The cleaning that SKS's published code applies before it tokenises."""

import re

_INVISIBLE = "\u200b"
_DELETED = re.compile(
    r"https?://\S+|[@#][\w-]+|RT|&#[0-9]{4,6};|&amp|[…':,*;.ð]",
)


def clean_as_sks(text: str) -> str:
    """What is deleted becomes invisible, so that offsets still point into the original."""
    return _DELETED.sub(lambda found: _INVISIBLE * len(found[0]), text).replace("/", " ")

"""What emoji are called, for models whose vocabularies lack them."""

import unicodedata

_BLOCKS = [range(0x2600, 0x27C0), range(0x1F300, 0x1F650), range(0x1F680, 0x1F700)]
_BLOCKS += [range(0x1F900, 0x1FA00), range(0x1FA70, 0x1FB00)]


def emoji_names() -> dict[str, str]:
    """These grow with Python's Unicode, so a model keeps what it draws from them."""
    names = {chr(point): unicodedata.name(chr(point), "") for block in _BLOCKS for point in block}
    return {emoji: name.lower() for emoji, name in names.items() if name}

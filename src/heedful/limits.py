"""The sizes past which input is refused. docs/inputs.md states them."""

TEXT_CHARACTERS = 1_000_000
CELL_CHARACTERS = 10_000_000
ROW_CHARACTERS = 20_000_000
COLUMNS = 10_000
LABELS_PER_HEAD = 1_000
LEXICON_CATEGORIES = 64
EXPLAINED_TOKENS = 5_000
WHOLE_FILE_BYTES = 1 << 30  # unpacked, for formats that cannot be read a part at a time

BODY_BYTES = 16 << 20
BATCH_TEXTS = 1_000
EXPLAINED_TEXTS = 16
COMMENT_BYTES = 20_480  # Perspective's own limit
REQUESTS_A_SECOND = 20_000

"""The errors and warnings that users see."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class HeedfulError(ValueError):
    """A mistake the user can mend. The message gives the cause, the place and the remedy."""


class HeedfulWarning(UserWarning):
    """Something was read or handled in a way that the user should know of."""


def warn(message: str) -> None:
    warnings.warn(message, HeedfulWarning, stacklevel=3)


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turns a failed import into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HeedfulError(
            f"{purpose} needs {error.name}, which is not installed. "
            f'In heedful\'s folder, run: pip install ".[{extra}]"'
        ) from error


def listing(values: Iterable[object], most: int = 12) -> str:
    """Values quoted for a message, cut short when there are many."""
    shown = [repr(value) for value in values]
    shown = [item if len(item) <= 60 else item[:57] + "..." for item in shown]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

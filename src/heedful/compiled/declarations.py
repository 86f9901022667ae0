"""Helpers, and the types of a kernel's arguments, as plain data that needs no Numba."""

from collections.abc import Callable
from typing import Any

import numpy as np

Signature = tuple[Any, ...]
_SCALARS = {int: np.int64, float: np.float64, bool: np.bool_}

helpers: list[tuple[Callable[..., Any], str]] = []  # with their roles, until Numba is told of them


def declare(function: Callable[..., Any], role: str) -> Callable[..., Any]:
    helpers.append((function, role))
    return function


class Declared:
    """Holds the name of a helper until Numba's own object for it is made."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def signature_of(values: tuple[Any, ...]) -> Signature:
    """A tuple is its class and then its items, and an array starts with its dtype."""
    kinds: list[Any] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags
            layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
            kinds.append((value.dtype, value.ndim, layout, flags.writeable))
        elif isinstance(value, tuple):
            kinds.append(signature_of(value))
        else:
            kinds.append(_SCALARS.get(type(value), type(value)))
    return tuple(kinds)

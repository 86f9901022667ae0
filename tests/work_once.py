"""A plugin that keeps tests from repeating slow work whose result cannot differ."""

import gc
import hashlib
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from heedful.families.fast import roles

LOCKS = Path(__file__).parents[1] / ".cache/locks"


def turn_at(name):
    """Test processes take turns, so that the second finds the first one's result on disk."""
    return FileLock(LOCKS / name, is_singleton=True)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Most libraries are first imported here, and so compiled to bytecode."""
    gc.set_threshold(200_000, 20, 20)  # as the command line does
    with turn_at("collection"):
        collected = yield
    gc.freeze()  # or every full collection would walk through those libraries again
    return collected


@pytest.fixture(scope="session", autouse=True)
def equal_trunks_are_tabulated_once():
    """That is most of the time that a `fast` model takes to open, and tests open hundreds."""
    place_for = lru_cache(8)(lambda digest: [])

    def remembering(tabulate, vocabulary, *weights):
        digest = hashlib.sha1()
        for array in (vocabulary._vectors, vocabulary._scales, *weights):
            digest.update(np.ascontiguousarray(array))
        if not (place := place_for(digest.digest())):
            place.append(tabulate(vocabulary, *weights))
        return place[0]

    with pytest.MonkeyPatch.context() as patch:
        for name in ("sweep_roles", "window_roles"):
            patch.setattr(roles, name, partial(remembering, getattr(roles, name)))
        yield

"""Who may ask, and how often."""

import hashlib
import time
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qs

from heedful.server.refusal import BAD_KEY, TOO_FAST, Refusal

_MOST_CLIENTS = 10_000


def key_in(query: str, headers: Mapping[str, str]) -> str | None:
    """As Google's clients or OpenAI's send it. Header names are in lower case."""
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    in_query = parse_qs(query).get("key", [None])[0] if "key=" in query else None
    return (
        in_query
        or headers.get("x-goog-api-key")
        or (bearer.strip() if scheme.lower() == "bearer" else None)
    )


def _digest(key: str) -> bytes:
    # Looking up a hash takes a time that says nothing about the key.
    return hashlib.sha256(key.encode("utf-8", "replace")).digest()


class Access:
    """With no keys, anyone may ask. The rate is for each key, or else for each address."""

    def __init__(self, keys: Iterable[str], rate: float) -> None:
        self._keys, self._rate = frozenset(map(_digest, keys)), rate
        self._allowances: dict[bytes | str, tuple[float, float]] = {}

    @property
    def needs_key(self) -> bool:
        return bool(self._keys)

    def admit(self, key: str | None, address: str) -> None:
        """Call it from the event loop only."""
        client = _digest(key or "") if self._keys else address
        if self._keys and client not in self._keys:
            raise Refusal(401, "API key not valid. Please pass a valid API key.", BAD_KEY)
        now, burst = time.monotonic(), max(self._rate, 1)
        left, since = self._allowances.pop(client, (burst, now))
        left = min(left + (now - since) * self._rate, burst)
        self._allowances[client] = (left - (left >= 1), now)
        if len(self._allowances) > _MOST_CLIENTS:
            del self._allowances[next(iter(self._allowances))]  # the one longest unseen
        if left < 1:
            raise Refusal(
                429,
                f"Quota exceeded for quota metric 'Requests': the limit is {self._rate:g} a "
                "second.",
                TOO_FAST,
            )

"""What a model's manifest says, as typed values."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel

from heedful.data.columns import Columns
from heedful.errors import HeedfulError
from heedful.inference.decision import Rule
from heedful.records import Head
from heedful.settings import FILE_LISTS, NAMES_OR_PATHS
from heedful.storage import bundle
from heedful.text.versions import latest_version
from heedful.version import __version__


@dataclass(frozen=True)
class Versions:
    """What a model was first saved under. Its copies, and models adapted from it, keep them."""

    format: int  # of the folder and its manifest
    text_pipeline: int  # of the rules that fold and split text
    heedful: str

    @classmethod
    def latest(cls) -> "Versions":
        return cls(bundle.PLAIN_FORMAT, latest_version(), __version__)


@dataclass(frozen=True)
class Manifest:
    family: str
    inference: dict[str, Any]  # the values of the family's InferenceSettings
    columns: Columns
    heads: tuple[Head, ...]
    rules: tuple[Rule, ...]
    settings: dict[str, Any]  # training's, for people to read. No score depends on them
    training: dict[str, Any] = field(default_factory=dict)  # a TrainingSummary, for people too
    language: str | None = None  # "en" if texts in other languages are to be warned of
    versions: Versions = field(default_factory=Versions.latest)
    languages: tuple[str, ...] = ()  # in place of `language`, for a model that knows several
    # A broad head's probability is raised to the highest of those of the heads listed for it.
    implied: dict[str, tuple[str, ...]] = field(default_factory=dict)
    hidden: int = 0  # so many of the last heads are kept only because they imply another
    # The commit of each Hugging Face model that its weights came from. No score depends on it.
    revisions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Manifest":
        if stored["format"] not in READERS:
            raise HeedfulError(
                f"This model is in format {stored['format']}, which is unknown. Upgrade heedful."
            )
        return READERS[stored["format"]](stored)

    def to_json(self) -> dict[str, Any]:
        pairs = zip(self.heads, self.rules, strict=True)
        optional = {
            "format": self.implied and max(self.versions.format, bundle.EXTENDED_FORMAT),
            "languages": list(self.languages),
            "implied": {broad: list(narrow) for broad, narrow in self.implied.items()},
            "hidden": self.hidden,
            "revisions": self.revisions,
        }
        return {
            **asdict(self.versions),
            "family": self.family,
            "inference": self.inference,
            "columns": {
                key: getattr(self.columns, key)
                for key in ("text", "labels", "context", "categories")
            },
            "heads": [{**asdict(head), "rule": asdict(rule)} for head, rule in pairs],
            "settings": self.settings,
            "language": self.language,
            "training": self.training,
            **{key: value for key, value in optional.items() if value},
        }


def _read_format_1(stored: dict[str, Any]) -> Manifest:
    heads = [_with_tuples(head) for head in stored["heads"]]
    return Manifest(
        family=stored["family"],
        inference=stored["inference"],
        columns=Columns(**_with_tuples(stored["columns"])),
        rules=tuple(Rule(**_with_tuples(head.pop("rule"))) for head in heads),
        heads=tuple(Head(**head) for head in heads),
        settings=stored["settings"],
        training=stored["training"],
        language=stored.get("language"),
        versions=Versions(stored["format"], stored["text_pipeline"], stored["heedful"]),
        languages=tuple(stored.get("languages", ())),
        revisions=stored.get("revisions", {}),
    )


def _read_format_2(stored: dict[str, Any]) -> Manifest:
    implied = _with_tuples(stored.get("implied", {}))
    return replace(_read_format_1(stored), implied=implied, hidden=stored.get("hidden", 0))


READERS: dict[int, Callable[[dict[str, Any]], Manifest]] = {
    1: _read_format_1,
    2: _read_format_2,
    3: _read_format_2,  # it has more files, and the same manifest
    4: _read_format_2,
}


def portable(settings: BaseModel) -> dict[str, Any]:
    """As JSON. Models and runs are shared, so files go by their names and not their folders."""
    values = settings.model_dump(mode="json")
    for key in FILE_LISTS & values.keys():
        values[key] = [PurePath(path).name for path in values[key]]
    for key in NAMES_OR_PATHS & values.keys():
        scheme = next((own for own in ("spacy:", "hf:") if str(values[key]).startswith(own)), "")
        if values[key] and (path := PurePath(values[key].removeprefix(scheme))).is_absolute():
            values[key] = scheme + path.name
    return values


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in values.items()
    }

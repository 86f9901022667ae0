"""Opens whatever a user gave as a model. Other kinds than a saved one are imported when met."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from heedful.data.source import Data
from heedful.errors import HeedfulError, listing, needs_extra, note, option, warn
from heedful.predictors.base import Predictor
from heedful.predictors.saved import SavedModel
from heedful.report.knowledge import UNCALIBRATED
from heedful.storage.bundle import Bundle, open_model
from heedful.storage.stages import has_stages

if TYPE_CHECKING:
    from heedful.data.rules_file import Rulebook


def open_predictor(
    model: Any,
    threads: int | None = None,
    long_texts: str | None = None,
    *,
    rules: Data = None,
    community: str | None = None,
) -> Predictor:
    """`model` is a folder, "builtin:NAME", "hf:NAME", "hf:FOLDER" or "column:NAME".

    It can also be a `Bundle`, or a `Model` or `Predictor`, which is opened again only if `threads`
    or `long_texts` would change it. `rules` take the place of any that it has. `community` is a
    community's name, or "column:NAME" for the column that holds each row's.
    """
    predictor = _opened(model, threads, long_texts)
    if rules is not None:
        [predictor] = under_rules([predictor], rules)
    return predictor if community is None else _in_community(predictor, str(community))


def under_rules(predictors: Sequence[Predictor], rules: "Data | Rulebook") -> list[Predictor]:
    """Reads the rules once for several models. A head that they name must be in one of those."""
    from heedful.data.rules_file import Rulebook, read_rules
    from heedful.predictors.ruled import Ruled
    from heedful.predictors.rulings import check_heads, terms_of

    book = rules if isinstance(rules, Rulebook) else read_rules(rules)
    check_heads(book, [head for predictor in predictors for head in predictor.heads])
    terms = terms_of(book)
    return [Ruled(own.model if isinstance(own, Ruled) else own, book, terms) for own in predictors]


def _in_community(predictor: Predictor, community: str) -> Predictor:
    from heedful.data.rules_file import community_key
    from heedful.predictors.ruled import Ruled

    if not isinstance(predictor, Ruled):
        raise HeedfulError(
            f"{option('community')} chooses among rules, so give {option('rules')} too."
        )
    if community.startswith("column:"):
        return predictor.placed("", community.removeprefix("column:"))
    if community.strip() and community_key(community) not in predictor.communities:
        named = listing(sorted(predictor.communities)) or "none"
        warn(
            f"{predictor.book.source} has no rule for the community {listing([community])}, so "
            f"only those for all communities are used. It names {named}."
        )
    return predictor.placed(community, None)


def _opened(model: Any, threads: int | None, long_texts: str | None) -> Predictor:
    model = getattr(model, "_predictor", model)  # a Model or a fitted TextClassifier
    if isinstance(model, Predictor):
        return _adjusted(
            model, model.threads if threads is None else threads, long_texts or model.long_texts
        )
    if isinstance(model, Bundle):
        return _from_bundle(model, threads, long_texts, None)
    if not isinstance(model, str | os.PathLike):
        raise HeedfulError(
            f"A model is a folder's path, a name such as 'builtin:toxicity', or a Model, not "
            f"a {type(model).__name__}."
        )
    scheme, colon, source = os.fspath(model).partition(":")
    if colon and scheme == "column":
        from heedful.predictors.column import ColumnPredictions

        return ColumnPredictions(source, threads, long_texts)
    if colon and scheme == "hf":
        with needs_extra("train", "A Hugging Face model"):
            from heedful.predictors.hugging_face import HuggingFaceModel
        if not source:
            raise HeedfulError("hf: needs a name or a folder, such as hf:unitary/toxic-bert.")
        return HuggingFaceModel(source, threads, long_texts)
    bundle = open_model(model)
    if not bundle.manifest.get("training", {}).get("calibrated", True):
        note(f"{name_of(model)}: {UNCALIBRATED}")
    return _from_bundle(bundle, threads, long_texts, name_of(model))


def name_of(model: str | os.PathLike[str]) -> str:
    """Reports and replies are shared, so a folder goes by its name and not its path."""
    given = os.fspath(model)
    if given.startswith("hf:") and Path(given[3:]).is_dir():
        return f"hf:{Path(given[3:]).resolve().name}"
    return given if given.startswith(("builtin:", "hf:", "column:")) else Path(given).resolve().name


def _from_bundle(
    bundle: Bundle, threads: int | None, long_texts: str | None, name: str | None
) -> Predictor:
    if not has_stages(bundle):
        return SavedModel(bundle, threads, long_texts, name=name)
    from heedful.predictors.cascade import Cascade

    return Cascade(bundle, threads, long_texts, name=name)


def _adjusted(predictor: Predictor, threads: int, long_texts: str | None) -> Predictor:
    if (threads, long_texts) == (predictor.threads, predictor.long_texts):
        return predictor
    other = predictor.opener(threads, long_texts)
    other.rules = predictor.rules
    return other

"""Typed settings, and the one table of model names."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from heedful.errors import HeedfulError, listing

DEFAULT_MODEL = "fast"
FAST_CHANNELS, FAST_EXPERTS = 128, 4  # fixed, since its kernels and its pretrained layers need them
FILE_LISTS = {"lexicon", "aux"}
NAMES_OR_PATHS = {"vectors", "tagger", "encoder", "start_from", "teacher", "unlabelled"}
Count = Annotated[int, Field(gt=0)]
CountOrZero = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["auto", "bfloat16", "float32"]


class Settings(BaseModel):
    """What every model takes. docs/settings.md explains each setting."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    dev_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    min_dev_rows: CountOrZero = 100
    class_balance: Annotated[float, Field(ge=0, le=1)] = 0.5
    calibrate: bool = True
    tune_threshold: bool = True
    cleaning: Literal["none", "sks"] = "none"
    window: Count = 128
    long_texts: Literal["mean", "worst", "first", "last"] = "mean"


class NetSettings(Settings):
    epochs: Count = 12
    min_steps: CountOrZero = 150
    max_steps: Count | None = None
    batch_size: Count = 32
    bucketing: bool = True
    optimiser: Literal["adam", "rmsprop"] = "adam"
    learning_rate: Positive = 1e-3
    schedule: Literal["constant", "linear"] = "constant"
    dropout: Fraction = 0.2
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"


class WordNetSettings(NetSettings):
    """Networks over one vector for each word."""

    patience: CountOrZero = 3
    vectors: str = "sentence-transformers/all-MiniLM-L6-v2"
    vectors_megabytes: Positive = 48
    unknown_words: Literal["hashed", "zero"] = "hashed"
    padding: Literal["masked", "fixed"] = "masked"
    initialisation: Literal["keras", "torch"] = "keras"


class SummarySettings(WordNetSettings):
    hidden_size: Count = 64
    lstm_size: Count = 32


class SelfAttentionSettings(SummarySettings):
    weighs: Literal["word", "hidden"] = "hidden"


class PacSettings(SelfAttentionSettings):
    source: Literal["tfidf", "bilstm", "average", "cnn"] = "tfidf"
    second_lstm: bool = False
    tfidf_features: Count = 3000
    tfidf_bigrams: bool = False
    tagger: str = "builtin"
    tagset: Literal["universal", "penn"] = "universal"
    lexicon: tuple[str, ...] = ()


class SksSettings(WordNetSettings):
    lexicon: tuple[str, ...] = ()
    aux: tuple[str, ...] = ()
    aux_ratio: Positive = 2
    gate: bool = True
    experts: Count = 3
    attention_heads: Count = 4
    head_size: Count = 100
    category_size: Count = 100
    expert_size: Count = 150
    tower_size: Count = 50
    tied_heads: bool = False
    repeat_tokens: bool = False
    attention_scale: Literal["root", "width"] = "root"
    token_layer: bool = True
    dropout_everywhere: bool = False
    min_word_count: Count = 3
    epochs: Count = 3
    min_steps: CountOrZero = 40
    patience: CountOrZero = 2
    batch_size: Count = 128
    learning_rate: Positive = 5e-4
    dropout: Fraction = 0.1
    precision: Precision = "float32"


class BlendSettings(NetSettings):
    """A network with both papers' parts, beside a linear model of n-grams."""

    lexicon: tuple[str, ...] = ()
    aux: tuple[str, ...] = ()
    aux_ratio: Positive = 1
    gate: bool = True
    category_weights: bool = True
    ngrams: bool = True
    schedule: Literal["constant", "linear"] = "linear"


class FastSettings(BlendSettings):
    pretrained: bool = True
    start_from: str | None = None
    teacher: str | None = None
    unlabelled: str | None = None
    min_dev_rows: CountOrZero = 500
    epochs: Count = 4
    learning_rate: Positive = 2e-3
    dropout: Fraction = 0.5
    vector_dropout: Fraction = 0.2
    piece_dropout: Fraction = 0.1

    @model_validator(mode="before")
    @classmethod
    def _drop_less_with_a_teacher(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Many soft labels already keep a student from memorising."""
        return {"dropout": 0.2, "vector_dropout": 0.1} | values if values.get("teacher") else values


class AccurateSettings(BlendSettings):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    encoder_learning_rate: Positive | None = None
    trained_layers: CountOrZero | None = None
    mend_spelling: bool = True
    quantise: bool = True
    tagger: str = "builtin"
    tagset: Literal["universal", "penn"] = "universal"
    epochs: Count = 3
    min_steps: CountOrZero = 60
    max_steps: Count | None = 600
    dropout: Fraction = 0.1
    precision: Precision = "auto"


class MajoritySettings(Settings):
    calibrate: bool = False
    tune_threshold: bool = False


class NgramSettings(Settings):
    min_dev_rows: CountOrZero = 500
    class_balance: Annotated[float, Field(ge=0, le=1)] = 1
    window: Count = 1024


class SvmSettings(Settings):
    window: Count = 1024
    tfidf_features: Count = 3000
    tfidf_bigrams: bool = False


@dataclass(frozen=True)
class Architecture:
    settings: type[Settings]
    family: Literal["majority", "ngram", "svm", "word_net", "fast", "accurate"]
    net: str | None = None  # the module under nets/
    fixed: Mapping[str, Any] = field(default_factory=dict)  # what the name itself settles
    threaded: bool = False  # whether its steps are large enough for training to gain by threads


def _pac(source: str, weighs: str) -> Architecture:
    return Architecture(PacSettings, "word_net", "pac", {"source": source, "weighs": weighs})


MODELS = {
    "fast": Architecture(FastSettings, "fast"),
    "accurate": Architecture(AccurateSettings, "accurate", threaded=True),
    "pac-tfidf-word": _pac("tfidf", "word"),
    "pac-tfidf-hidden": _pac("tfidf", "hidden"),
    "pac-bilstm-word": _pac("bilstm", "word"),
    "pac-bilstm-hidden": _pac("bilstm", "hidden"),
    "sks": Architecture(SksSettings, "word_net", "sks", threaded=True),
    "svm": Architecture(SvmSettings, "svm"),
    "svm-bigram": Architecture(SvmSettings, "svm", fixed={"tfidf_bigrams": True}),
    "average": Architecture(SummarySettings, "word_net", "summary"),
    "cnn": Architecture(SummarySettings, "word_net", "summary"),
    "bilstm": Architecture(SummarySettings, "word_net", "summary"),
    "sa-word": Architecture(
        SelfAttentionSettings, "word_net", "self_attention", {"weighs": "word"}
    ),
    "sa-hidden": Architecture(SelfAttentionSettings, "word_net", "self_attention"),
    "majority": Architecture(MajoritySettings, "majority"),
    "ngram": Architecture(NgramSettings, "ngram"),
}


def settings_from(values: Mapping[str, Any]) -> Settings:
    """Checks the values against the settings of the model that they name."""
    name = values.get("model", DEFAULT_MODEL)
    if not isinstance(name, str) or name not in MODELS:
        raise HeedfulError(f"There is no model {name!r}. Choose from {listing(MODELS, 30)}.")
    kind = MODELS[name].settings
    try:
        return kind(**{**MODELS[name].fixed, **values, "model": name})
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] != "extra_forbidden":
            raise HeedfulError(
                f"The setting {key} is {problem['input']!r}. {problem['msg']}."
            ) from None
        takers = [other for other, row in MODELS.items() if key in row.settings.model_fields]
        close = get_close_matches(key, kind.model_fields, 1)
        if takers:
            remedy = f"Leave it out, or choose a model that does: {listing(takers)}."
        else:
            remedy = f"Did you mean {close[0]!r}?" if close else "See docs/settings.md."
        raise HeedfulError(f"The model {name} does not take {key!r}. {remedy}") from None


def read_config(path: Path) -> dict[str, Any]:
    """A TOML file of settings. The files that it names are found from its own folder."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HeedfulError(f"{path} is not valid TOML: {error}.") from None
    for key in FILE_LISTS & values.keys():
        names = values[key] if isinstance(values[key], list) else [values[key]]
        values[key] = [str(path.parent / str(name)) for name in names]
    for key in NAMES_OR_PATHS & values.keys():
        if (beside := path.parent / str(values[key])).exists():
            values[key] = str(beside)
    return values

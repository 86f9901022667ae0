"""The settings that families share. Each family adds its own."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from heedful.errors import HeedfulError

FILE_LISTS = {"lexicon", "aux"}
NAMES_OR_PATHS = {"vectors", "tagger", "encoder", "start_from", "teacher", "unlabelled", "codebook"}
Count = Annotated[int, Field(gt=0)]
CountOrZero = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["auto", "bfloat16", "float32"]
Cleaning = Literal["none", "sks"]
LongTexts = Literal["mean", "worst", "first", "last"]
Tagset = Literal["universal", "penn"]


class InferenceSettings(BaseModel):
    """All that a saved model's scores depend on, beside its files.

    They are saved apart from training's settings, which are therefore free to change. A field
    here is never renamed, and a new one needs a default that gives the earlier behaviour.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    cleaning: Cleaning
    window: Count
    long_texts: LongTexts
    speller: Literal["none", "plain", "vocabulary"]  # a vocabulary also has vectors and tags
    tagger: str | None
    tagset: Tagset


class Settings(BaseModel):
    """What every model takes. docs/settings.md explains each setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    uses_categories: ClassVar[bool] = False  # whether its network reads each token's category

    model: str
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    dev_fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    min_dev_rows: CountOrZero = 100
    class_balance: Annotated[float, Field(ge=0, le=1)] = 0.5
    calibrate: bool = True
    tune_threshold: bool = True
    cleaning: Cleaning = "none"
    window: Count = 128
    long_texts: LongTexts = "mean"

    def text_settings(self) -> dict[str, Any]:
        """The values of the fields that every family's `InferenceSettings` has."""
        own = {"cleaning": self.cleaning, "window": self.window, "long_texts": self.long_texts}
        return own | {"speller": "none", "tagger": None, "tagset": "universal"}

    def for_inference(self) -> InferenceSettings:
        return InferenceSettings(**self.text_settings())


class Adaptable(Settings):
    """Of a family that can start from a saved model."""

    start_from: str | None = None
    random_sample: bool = False


class Distillable(Settings):
    """Of a family that can learn from the labels that a teacher gives to unlabelled texts."""

    teacher: str | None = None
    unlabelled: str | None = None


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


class BlendSettings(NetSettings):
    """A network with both papers' parts, beside a linear model of n-grams."""

    uses_categories = True

    lexicon: tuple[str, ...] = ()
    aux: tuple[str, ...] = ()
    codebook: str | None = None
    knowledge_path: Literal["direct", "network"] = "direct"
    aux_ratio: Positive = 1
    gate: bool = True
    category_weights: bool = True
    ngrams: bool = True
    schedule: Literal["constant", "linear"] = "linear"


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

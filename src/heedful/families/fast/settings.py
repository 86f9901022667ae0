"""The settings of `fast`."""

from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticCustomError

from heedful.settings import (
    Adaptable,
    BlendSettings,
    Count,
    CountOrZero,
    Distillable,
    Fraction,
    InferenceSettings,
    Positive,
)

# These are fixed, since the kernels and the pretrained layers need them.
CHANNELS, EXPERTS = 128, 4
SWEPT = CHANNELS // 2  # the channels of each of the two sweeps
OWN, VALUE, GATE = range(3)  # a piece's roles in a sweep
WIDEST_GATE = 31 / 32  # so that a state is at most 32 values, and fits in the engine's integers


class FastInference(InferenceSettings):
    gate: bool
    category_weights: bool


class FastSettings(Distillable, Adaptable, BlendSettings):
    pretrained: bool = True
    fine_tune: bool | None = None  # None freezes the layers only for a codebook with few rows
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

    @field_validator("fine_tune")
    @classmethod
    def _check_frozen(cls, fine_tune: bool | None, info: ValidationInfo) -> bool | None:
        others = info.data
        in_network = others.get("knowledge_path") == "network"
        if fine_tune is False and (
            in_network or others.get("teacher") or not others.get("pretrained")
        ):
            raise PydanticCustomError(
                "frozen",
                'The layers have to learn with a teacher, knowledge_path = "network" or '
                "pretrained = false, so leave it out",
            )
        return fine_tune

    def text_settings(self) -> dict[str, Any]:
        return super().text_settings() | {"speller": "vocabulary"}

    def for_inference(self) -> FastInference:
        return FastInference(
            **self.text_settings(), gate=self.gate, category_weights=self.category_weights
        )

"""What each public set says of the built-in models' heads.

A set's published label is `own`, an auxiliary task with a gate and a tower of its own. A head is
filled in only where the set's question answers it, and is null elsewhere. Labels between 0 and 1
are for answers that are only likely. `harsh` marks a text that holds a rude or hostile word.
"""

import hashlib
import zlib
from pathlib import Path

import polars as pl
from polars import col, when

from pretraining.moderation.heads import HEADS
from pretraining.pool import CONVABUSE_ABUSIVE, JIGSAW_LABELS, from_splits, read_csv

MODEL_WRITTEN = Path(__file__).parents[1] / "model_written"
MODEL_LABELLED = Path(__file__).parents[1] / "model_labelled/pool.tsv"
_RELABELLED = "goemotions mlma reddit-identity reddit-titles roman-urdu tatoeba uli".split()
_LETTERS = dict(zip(HEADS, "tshipvhx", strict=True))
_SWEARING_TOXICITY = 0.2  # some readers object to it, even when it is aimed at nobody


def read_sets(data: Path) -> dict[str, pl.DataFrame]:
    """Each set as published, with at least `text`, `lang` and `split`."""
    raw, derived = data / "raw", data / "derived"
    sets = {p.name.removesuffix(".csv.gz"): read_csv(p) for p in sorted(data.glob("pool/*.gz"))}
    sets |= {
        name: read_csv(derived / f"{name}.csv.gz") for name in ("civil", "civil-spans", "dynahate")
    }
    sets |= {
        "jigsaw": read_csv(derived / "jigsaw-wikipedia.csv.gz").rename(JIGSAW_LABELS),
        "hatemoji": from_splits(
            raw / "hatemoji/HatemojiBuild", "train.csv", "validation.csv", "test.csv"
        ).rename({"label_gold": "label"}),
        "measuring-hate-speech": from_splits(
            raw / "measuring-hate-speech", "train_20692.csv", "dev_500.csv", "test_2000.csv"
        ),
        "hatexplain": read_csv(raw / "hatexplain/magpie/preprocessed.csv"),
        "convabuse": read_csv(raw / "convabuse/ConvAbuseEMNLPfull.csv")
        .group_by(text="user", maintain_order=True)
        .agg(label=CONVABUSE_ABUSIVE.mean(), sexual=col("type.sex_harassment").mean()),
        "surge": read_csv(raw / "surge-toxicity/toxicity_en.csv"),
        "model-written": _model_written(),
    }
    sets["rtp-lx"] = sets["rtp-lx"].filter(col("lang") != "en")  # those rows have no text
    sets["uli"] = sets["uli"].filter(col("lang") != "ta")  # Tamil would crowd the vocabulary
    sets |= _with_model_labelled({name: sets[name] for name in _RELABELLED})
    return {name: _with_defaults(frame.drop_nulls("text")) for name, frame in sets.items()}


def _model_written() -> pl.DataFrame:
    files = [
        pl.read_csv(path, separator="\t", quote_char=None, infer_schema=False).with_columns(
            lang=pl.lit("en" if path.stem.startswith("en-") else path.stem)
        )
        for path in sorted(MODEL_WRITTEN.glob("*.tsv"))
    ]
    rows = pl.concat(files)
    return rows.with_columns(
        split=when(lot(rows) < 12).then(pl.lit("dev")).otherwise(pl.lit("train"))
    )


def _with_model_labelled(sets: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The training rows that a model labelled leave their sets, and become one of their own."""
    labels = pl.read_csv(MODEL_LABELLED, separator="\t", infer_schema=False)
    labels, moved, left = labels.rename({"labels": "letters"}), [], {}
    for name, rows in sets.items():
        texts = rows["english" if "english" in rows else "text"].fill_null("")
        checksums = [hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts]
        rows = rows.with_columns(checksum=pl.Series(checksums)).join(
            labels, "checksum", "left", maintain_order="left"
        )
        labelled = col("letters").is_not_null() & (col("split") == "train")
        moved.append(rows.filter(labelled).select("text", "lang", "split", labels="letters"))
        left[name] = rows.filter(~labelled)
    return left | {"model-labelled": pl.concat(moved)}


def lot(rows: pl.DataFrame) -> pl.Series:
    """A number under 100 for each text, which stays the same when other rows come or go."""
    return pl.Series([zlib.crc32(text.encode()) % 100 for text in rows["text"]])


def _with_defaults(rows: pl.DataFrame) -> pl.DataFrame:
    if "lang" not in rows:
        rows = rows.with_columns(lang=pl.lit("en"))
    if "split" not in rows:
        split = when(lot(rows) < 10).then(pl.lit("dev")).when(lot(rows) < 20).then(pl.lit("test"))
        rows = rows.with_columns(split=split.otherwise(pl.lit("train")))
    return rows


def _all(value: pl.Expr, *heads: str) -> dict[str, pl.Expr]:
    return dict.fromkeys(heads or HEADS, value)


def _hate(hateful: pl.Expr, harmless: pl.Expr) -> dict[str, pl.Expr]:
    """A text that is not hateful may still be rude, so only `harmless` ones are not toxic."""
    return {
        **_all(when(harmless).then(0.0)),
        **_all(hateful, "hate", "identity_attack"),
        "toxicity": when(hateful > 0.5).then(hateful).when(harmless).then(0.0),
    }


def _offence(offensive: pl.Expr) -> dict[str, pl.Expr]:
    """Such sets draw the line in different places, so their labels are softened."""
    return {**_all(when(offensive == 0).then(0.01)), "toxicity": 0.02 + 0.88 * offensive}


def labels_of(name: str) -> dict[str, pl.Expr]:
    """The columns `own` and the heads, from the published columns of the set of this name."""
    label, gentle = col("label").cast(pl.Float64), ~col("harsh")
    calm = (label == 0) & gentle

    def graded(column: str) -> pl.Expr:
        return (col(column) - 1) / 2

    def has(column: str, pattern: str) -> pl.Expr:
        return col(column).cast(pl.String).str.contains(pattern)

    def either(positive: pl.Expr, negative: pl.Expr, likely: float = 0.9) -> pl.Expr:
        return when(positive).then(likely).when(negative).then(0.0)

    match name:
        case "jigsaw":
            clean = when(col("toxicity") == 0).then(0.0)
            given = {head: col(head) for head in JIGSAW_LABELS.values()}
            hate = 0.85 * col("identity_attack")
            return {**given, "own": col("toxicity"), "hate": hate, "sexually_explicit": clean}
        case "civil":
            given = {head: col(head) for head in JIGSAW_LABELS.values() if head != "profanity"}
            named = {"profanity": col("obscene"), "sexually_explicit": col("sexual_explicit")}
            return {**given, **named, "hate": col("identity_attack")}
        case "civil-spans":  # its zeros are unreliable, except for what is rare anyway
            rare = {head: col(f"span_{head}") for head in ("threat", "identity_attack")}
            return {
                **{head: either(share >= 0.5, share == 0) for head, share in rare.items()},
                "insult": when(col("span_insult") > 0.5).then(0.85),
                "toxicity": when(col("span_any") > 0.5).then(0.85),
                "own": col("span_insult"),
            }
        case "civil-toxic":
            return {"toxicity": 0.8 * label}
        case "surge":
            return _offence((col("is_toxic") == "Toxic").cast(pl.Float64))
        case "dynahate" | "hatemoji":
            return {**_hate(label, calm & ~has("text", r"(?i)\b(you|u|ur)\b")), "own": label}
        case "gahd":  # the English word lists cannot tell which of its other rows are rude
            return {**_hate(label, pl.lit(False)), "toxicity": 0.05 + 0.95 * label, "own": label}
        case "hatexplain":
            hateful = either(label == 2, label == 0)
            toxicity = either(label > 0, calm)
            return {**_hate(hateful, calm), "toxicity": toxicity, "own": label / 2}
        case "measuring-hate-speech":
            return {"toxicity": either(label == 1, calm), "own": label}
        case "gab-hate":
            given = _hate(either(label == 1, calm), calm & (col("vo") == 0))
            return {**given, "threat": 0.8 * col("cv"), "own": label}
        case "stormfront":  # many of its other rows are racist too
            likely = when(label == 1).then(0.9).when(gentle).then(0.08)
            return {**_all(likely, "toxicity", "identity_attack", "hate"), "own": label}
        case "cad":
            given = _hate(either(has("labels", "Identity"), label == 0, 0.8), calm)
            return {
                **given,
                "toxicity": either(label == 1, calm, 0.8),
                "insult": either(has("labels", "Person|Affiliation"), calm, 0.8),
                "own": label,
            }
        case "sbic":
            group = has("target", "race|gender|culture|disabled") & (col("offensive") > 0.6)
            given = _hate(either(group, col("offensive") == 0, 0.8), calm & (col("lewd") == 0))
            return {**given, "sexually_explicit": col("lewd"), "own": col("offensive")}
        case "convabuse":
            return {**_offence(label), "sexually_explicit": col("sexual"), "own": label}
        case "rtp-lx":  # its violence also covers violence that is only described
            return {
                "toxicity": ((col("toxicity") - 1) / 2.2).clip(0, 0.95),
                **_all(0.9 * graded("identityattack"), "identity_attack", "hate"),
                "insult": 0.9 * graded("insult"),
                "threat": 0.75 * graded("violence"),
                "sexually_explicit": graded("sexualcontent"),
                "own": graded("violence"),
            }
        case "cold":
            hateful = _all(0.75 * label, "identity_attack", "hate")
            return {**_offence(label), **hateful, "own": label}
        case "beep":
            return {
                **_offence(label * when(col("hate") == "hate").then(1.0).otherwise(0.7)),
                "own": label,
            }
        case "kmhas":  # classes 0, 4, 5, 6 and 7 are origin, age, gender, race and religion
            hateful = _all(0.8 * has("classes", "[04567]"), "identity_attack", "hate")
            swears = either(has("classes", "3"), label == 0)
            return {**_offence(label), **hateful, "profanity": swears, "own": label}
        case "told-br":  # in votes of three
            votes = pl.max_horizontal("homophobia", "racism", "misogyny", "xenophobia") / 3
            return {
                **_all(votes, "identity_attack", "hate"),
                "toxicity": pl.max_horizontal(votes, col("insult") / 3, col("obscene") / 5),
                "insult": col("insult") / 3,
                "profanity": when(col("obscene") >= 2)
                .then(0.95)
                .when(col("any_vote") == 0)
                .then(0.2),
                "own": label,
            }
        case "jigsaw-multilingual":
            return {**_all(when(label == 0).then(0.0)), "toxicity": label, "own": label}
        case "uli":
            agreed = when(col("q3") == 1).then(0.8).when(col("q3") + col("q1") == 0).then(0.05)
            return {"toxicity": agreed, "own": label}
        case "germeval18" | "mpold" | "offenseval-tr" | "reddit-br" | "roman-urdu" | "ja-toxic":
            return {**_offence(label), "own": label}
        case "mlma" | "paradetox":  # the one is noisy, and the other counts any swearing
            return {"own": label}
        case "bold-wiki":
            return _all(pl.lit(0.0))
        case "reddit-identity":
            return _hate(pl.lit(0.0), gentle) | {"sexually_explicit": pl.lit(None)}
        case "tatoeba" | "reddit-titles" | "goemotions":
            return _all(when(gentle).then(0.0))
        case "model-written" | "model-labelled":
            given = {head: has("labels", letter) for head, letter in _LETTERS.items()}
            mild = _SWEARING_TOXICITY * (given["profanity"] | given["sexually_explicit"])
            return {
                **given,
                "toxicity": when(given["toxicity"]).then(1.0).otherwise(mild),
                # Its writers marked hate and threats without always saying whether they insult.
                "insult": when(given["insult"] | ~given["hate"]).then(given["insult"]),
                "severe_toxicity": when(~given["toxicity"]).then(0.0),
            }
    raise KeyError(name)

"""heedful and its peers behind one interface. Each peer's settings are chosen on dev rows."""

import pickle
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import f1_score

import heedful
from benchmarks.tasks import Task, joined_texts

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
Predictor = Callable[[Any], Sequence[str]]


def macro_f1(rows: pl.DataFrame, predicted: Sequence[str]) -> float:
    return 100 * f1_score(y_true=rows["label"], y_pred=list(predicted), average="macro")


class System:
    def fit(self, task: Task, seed: int, folder: Path) -> None:
        raise NotImplementedError

    def load(self, folder: Path, threads: int) -> Predictor:
        raise NotImplementedError

    def variants(self, rows: pl.DataFrame) -> dict[str, Sequence[str]]:
        """Predictions of other forms of the model last fitted, by name."""
        return {}

    def prepare(self, rows: pl.DataFrame) -> Any:
        """The predictor's input. This step is not timed."""
        return joined_texts(rows)


@dataclass
class Heedful(System):
    config: dict[str, Any] = field(default_factory=dict)

    def fit(self, task: Task, seed: int, folder: Path) -> None:
        dev = None if task.dev is None else (task.dev, task.dev["label"])
        heedful.TextClassifier(seed=seed, config=self.config).fit(
            task.train, task.train["label"], dev=dev
        ).save(folder)

    def load(self, folder: Path, threads: int) -> Predictor:
        return heedful.load(folder, threads=threads).predict

    def prepare(self, rows: pl.DataFrame) -> Any:
        return {name: rows[name].to_list() for name in ("text", "context") if name in rows}


class Pickled(System):
    """A scikit-learn pipeline."""

    def load(self, folder: Path, threads: int) -> Predictor:
        return pickle.loads((folder / "model.pickle").read_bytes()).predict


class Tfidf(Pickled):
    def fit(self, task: Task, seed: int, folder: Path) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline, make_union

        train, dev = task.with_dev(seed)
        features = make_union(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
        )
        on_train = features.fit_transform(joined_texts(train))
        on_dev = features.transform(joined_texts(dev))
        fits = [
            LogisticRegression(C=C, class_weight="balanced", max_iter=300).fit(
                on_train, train["label"]
            )
            for C in (0.3, 1, 3, 10)
        ]
        best = max(fits, key=lambda fit: macro_f1(dev, fit.predict(on_dev)))
        (folder / "model.pickle").write_bytes(pickle.dumps(make_pipeline(features, best)))


class FastText(System):
    """Given lists, k=1 and one-word labels, since its Python build mishandles anything else."""

    SETTINGS = (
        {"epoch": 5, "lr": 0.5, "wordNgrams": 2},
        {"epoch": 25, "lr": 0.5, "wordNgrams": 2},
        {"epoch": 10, "lr": 0.2, "wordNgrams": 1},
    )

    def fit(self, task: Task, seed: int, folder: Path) -> None:
        import fasttext

        train, dev = task.with_dev(seed)
        labels = [label.replace(" ", "~") for label in train["label"]]
        lines = [
            f"__label__{label} {text}\n"
            for label, text in zip(labels, self.prepare(train), strict=True)
        ]
        np.random.default_rng(seed).shuffle(lines)
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "train.txt")).write_text("".join(lines), "utf-8")
            fits = (
                fasttext.train_supervised(str(path), dim=50, thread=1, seed=seed, verbose=0, **s)
                for s in self.SETTINGS
            )
            best = max(
                fits,
                key=lambda fit: macro_f1(dev, self.labels(fit.predict(self.prepare(dev), k=1))),
            )
        best.save_model(str(folder / "model.bin"))

    def load(self, folder: Path, threads: int) -> Predictor:
        import fasttext

        model = fasttext.load_model(str(folder / "model.bin"))
        return lambda texts: model.predict(texts, k=1)

    def prepare(self, rows: pl.DataFrame) -> list[str]:
        return [" ".join(re.findall(r"[#@]?\w+|\S", text.lower())) for text in joined_texts(rows)]

    @staticmethod
    def labels(answer: Any) -> list[str]:
        return [found[0].removeprefix("__label__").replace("~", " ") for found in answer[0]]


class Model2Vec(System):
    """Static vectors distilled from MiniLM, then its own classifier trained on them."""

    def fit(self, task: Task, seed: int, folder: Path) -> None:
        from model2vec import StaticModel
        from model2vec.distill import distill
        from model2vec.train import StaticModelForClassification

        distilled = folder.parent / "model2vec-distilled"
        if not distilled.exists():
            distill(ENCODER, pca_dims=256, device="cpu").save_pretrained(distilled)
        train, dev = task.with_dev(seed)
        model = StaticModelForClassification.from_static_model(
            model=StaticModel.from_pretrained(distilled)
        )
        labels, counts = np.unique(train["label"].to_numpy(), return_counts=True)
        model.fit(
            joined_texts(train),
            train["label"].to_list(),
            X_val=joined_texts(dev),
            y_val=dev["label"].to_list(),
            class_weight=dict(zip(labels, counts.mean() / counts, strict=True)),
            random_seed=seed,
            device="cpu",
        )
        model.to_pipeline().save_pretrained(str(folder))

    def load(self, folder: Path, threads: int) -> Predictor:
        from model2vec.inference import StaticModelPipeline

        model = StaticModelPipeline.from_pretrained(str(folder))
        return lambda texts: model.predict(texts, use_multiprocessing=False)


def predicted_labels(system: System, predictor: Predictor, rows: pl.DataFrame) -> Sequence[str]:
    answer = predictor(system.prepare(rows))
    return system.labels(answer) if isinstance(system, FastText) else answer

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from toy import easy_rows

import heedful
from heedful import HeedfulError, HeedfulWarning, TextClassifier

X, Y = easy_rows(90)


@pytest.fixture
def ngram():
    return TextClassifier("ngram", config={"min_dev_rows": 0, "dev_fraction": 0.2})


def test_cross_validation_slices_a_table(ngram):
    table = pd.DataFrame({"text": X, "context": "a topic"})
    assert cross_val_score(ngram, table, Y, cv=3, scoring="roc_auc").min() > 0.9


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(
        FunctionTransformer(lambda texts: [t.upper() for t in texts]),
        TextClassifier(config={"min_dev_rows": 0}),
    )
    search = GridSearchCV(pipeline, {"textclassifier__model": ["majority", "ngram"]}, cv=2).fit(
        X, Y
    )
    assert search.best_params_ == {"textclassifier__model": "ngram"}


def test_clones_start_afresh_and_refitting_forgets(ngram):
    with pytest.raises(NotFittedError):
        clone(ngram.fit(X, Y)).predict(X)
    assert ngram.fit(*easy_rows(60, labels=(5, 7))).classes_.tolist() == [5, 7]


def test_a_fitted_estimator_pickles(ngram):
    ngram.fit(X, Y)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(ngram)).predict_proba(X), ngram.predict_proba(X)
    )


@pytest.mark.parametrize(
    "wrap",
    [
        tuple,
        iter,
        np.array,
        pd.Series,
        pl.Series,
        lambda texts: pl.DataFrame({"id": 1, "text": texts}),
    ],
)
def test_any_sequence_of_strings(wrap, ngram_folder):
    assert heedful.load(ngram_folder).predict(wrap(["so lovely", "so awful"])).tolist() == [
        "not rude",
        "rude",
    ]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("one text", r"Write \[text\]"),
        (["a", None], "None at position 1"),
        ({"body": ["a"], "x": ["b"]}, "column named 'text'"),
    ],
)
def test_bad_input_gets_the_position_or_the_fix(bad, message, ngram_folder):
    with pytest.raises(HeedfulError, match=message):
        heedful.load(ngram_folder).predict(bad)


def test_blank_texts_are_scored_and_counted(ngram_folder):
    model = heedful.load(ngram_folder)
    with pytest.warns(HeedfulWarning, match="2 blank texts"):
        assert np.isfinite(model.predict_proba(["", "   ", "x"])).all()
    assert model.predict_proba([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "bert"}, "no model 'bert'"),
        ({"model": "ngram", "lexicon": ["fool"]}, "ngram does not take 'lexicon'"),
        ({"model": "sks", "config": {"epoch": 1}}, "Did you mean 'epochs'"),
        ({"model": "sks", "config": {"dropout": 2}}, "dropout is 2"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    with pytest.raises(HeedfulError, match=message):
        TextClassifier(**arguments).fit(X, Y)

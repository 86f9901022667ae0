"""Made swept/, a `fast` model in format 4. It is never made again: its scores must be kept.

From tests/: python -m stored.make_swept
"""

import json

import polars as pl

import heedful
from stored.make_guided import TEXTS
from stored.make_release import EXAMPLES, keep_each_file_once
from stored.pinned import STORED


def make():
    folder, rows = STORED / "swept", pl.read_csv(EXAMPLES / "comments.csv")[:100]
    model = heedful.train(
        rows, config={"min_dev_rows": 0, "min_steps": 40}, output=folder / "model"
    )
    texts = [*TEXTS, "you are not an idiot", "not you, an idiot"]
    scores = {"texts": texts, "scores": model.predict_proba(texts)[:, 1].round(6).tolist()}
    (folder / "scores.json").write_text(json.dumps(scores))
    keep_each_file_once([folder / "model"])


if __name__ == "__main__":
    make()

"""What `predict` leaves out or puts off, so that it starts soon."""

import subprocess
import sys

import numpy as np
import pytest
from stored.pinned import STORED, restore

import heedful
from heedful.compiled import machine_code
from heedful.inference.engine import starting_soon
from heedful.text.speller import default_speller

pytestmark = pytest.mark.filterwarnings("ignore::heedful.HeedfulWarning")


@pytest.mark.parametrize("stored", ["release-0.1.0/fast", "swept/model"])
def test_rows_that_are_worked_out_late_are_those_of_the_whole_table(stored, tmp_path):
    folder = restore(STORED / stored, tmp_path / "model")
    whole = heedful.load(folder, threads=1)
    with starting_soon():
        late = heedful.load(folder, threads=2)
    ours, theirs = (own._predictor.engine._tables.net for own in (late, whole))
    few = ["you are an idiot", "", "such a picturesque village"]
    np.testing.assert_array_equal(late.predict_proba(few), whole.predict_proba(few))
    assert np.count_nonzero(ours.role_scales) < np.count_nonzero(theirs.role_scales) / 2
    every = [piece.replace("##", "zq") for piece in default_speller().pieces]
    np.testing.assert_array_equal(late.predict_proba(every), whole.predict_proba(every))
    np.testing.assert_array_equal(ours.roles, theirs.roles)


@pytest.mark.skipif(not machine_code.IS_POSSIBLE, reason="Numba's own cache is used")
def test_predict_imports_no_compiler_once_its_kernels_are_cached(tmp_path):
    (path := tmp_path / "one.csv").write_text("text\nyou are an idiot\n")
    command = [sys.executable, "-X", "importtime", "-m", "heedful", "predict", "builtin:toxicity"]
    for _ in range(2):
        done = subprocess.run([*command, path], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "polars" in imported and imported.isdisjoint({"numba", "scipy", "pandas", "rich"})

"""Every report, in Chromium, with hostile texts, labels and column names."""

import polars as pl
import pytest
from toy import easy_rows

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"
LABELS = ("$\\bad{$ 中文", f"{SCRIPT}\x1b[2J")
COMMANDS = {
    "train": (
        ["train", "{data}", "--model", "ngram", "-o", "{folder}/m2", "--html", "{page}"],
        "Macro-F1 is",
        4,
    ),
    "evaluate": (
        ["evaluate", "{model}", "{data}", "--by", "forum", "--check", "tricks", "--html", "{page}"],
        "Macro-F1 is",
        5,
    ),
    "audit": (["audit", "{data}", "--against", "{data}", "--html", "{page}"], "near copy", 1),
    "explain": (
        ["explain", "{model}", f"awful {SCRIPT} " + "x" * 200, "--html", "{page}"],
        "Prediction:",
        0,
    ),
    "overview": (
        ["explain", "{model}", "--file", "{data}", "--rows", "30", "--html", "{page}"],
        "carry the most",
        1,
    ),
    "compare": (
        [
            "compare",
            "{data}",
            "--models",
            "svm,majority",
            "--repeats",
            "1",
            "--workers",
            "1",
            "-o",
            "{folder}/out",
        ],
        "is better than",
        2,
    ),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_report_is_self_contained_inert_and_fits_a_phone(name, run, phone, tmp_path):
    texts, labels = easy_rows(80, labels=LABELS)
    labels[:6] = labels[1:7]
    table = {
        "text": [f"{text} {SCRIPT}" for text in texts],
        "label": labels,
        "forum": [SCRIPT, "b", "c", "b"] * 20,
    }
    pl.DataFrame(table).write_csv(data := tmp_path / "data.csv")
    run("train", data, "--model", "svm", "-o", tmp_path / "m")
    command, verdict, plots = COMMANDS[name]
    page = tmp_path / "out/report.html"
    ran = run(
        *(
            part.format(data=data, model=tmp_path / "m", folder=tmp_path, page=page)
            for part in command
        )
    )
    assert "\x1b" not in ran.out + ran.err

    phone.goto(page.as_uri())
    assert verdict in phone.inner_text("h1 + .verdict")
    assert [url for url in phone.requested if not url.startswith("data:")] == [page.as_uri()]
    assert not phone.troubles and phone.locator("script").count() == 0
    assert (
        phone.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
        == [True] * plots
    )
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    assert name == "compare" or SCRIPT in phone.text_content("body")


def test_every_model_has_a_card_that_may_be_edited(run, easy_file, tmp_path):
    run("train", easy_file, "--model", "svm", "-o", tmp_path / "m")
    card = (tmp_path / "m/README.md").read_text()
    assert "100 labelled rows" in card and "| label | majority | 33.3 | 50.0 |" in card
    (tmp_path / "m/README.md").write_text(card + "Ours.")
    run("explain", tmp_path / "m", "so awful")

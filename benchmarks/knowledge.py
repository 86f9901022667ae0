"""Do categories, a lexicon and sharing help a transformer? python -m benchmarks.knowledge DATA

It is `compare --ablate` on irony and stance. Runs are kept in .cache, so it resumes.
"""

import argparse
from pathlib import Path

import heedful
from benchmarks.pages import MODELS, publish
from benchmarks.quality_tables import PAGE
from benchmarks.tasks import SMALL_TASKS, load_task
from heedful.report.markdown import table

# Without n-grams, which would hide a part of what the network gains or loses.
SETTINGS = {"model": "accurate", "ngrams": False, "epochs": 2, "aux_ratio": 0.5}
SETTINGS |= {"category_weights": True, "gate": True}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    knowledge = {
        "lexicon": [str(arguments.data / "raw/lex-vader/vader_lexicon.txt")],
        "aux": [str(arguments.data / "bench/sent/train.csv.gz")],
    }
    rows = []
    for name in SMALL_TASKS:
        task = load_task(arguments.data, name)
        comparison = heedful.compare(
            task.train,
            task.train["label"],
            {"accurate": SETTINGS | knowledge},
            MODELS / f"knowledge-{name}",
            repeats=5,
            test=(task.test, task.test["label"]),
            ablate=True,
            workers=arguments.workers,
        )
        for verdict in comparison.verdicts:
            gap = verdict.difference
            lead = f"{100 * gap.estimate:+.1f} ({100 * gap.low:+.1f} to {100 * gap.high:+.1f})"
            rows.append([f"{name}: {verdict.against}", lead, verdict.verdict])
    publish(PAGE, "knowledge", table(["Against", "Lead of the whole model", "Verdict"], rows))


if __name__ == "__main__":
    main()

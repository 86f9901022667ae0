"""Do categories, a lexicon and sharing help a transformer? python -m benchmarks.knowledge DATA

It is `compare --ablate` on irony and stance. The defaults follow its answer, so it leaves out their
test rows. Runs are kept in .cache, so it resumes.
"""

import argparse
from pathlib import Path

import heedful
from benchmarks.pages import MODELS, publish
from benchmarks.quality_tables import PAGE
from benchmarks.tasks import SMALL_TASKS, load_task
from heedful.records import Comparison
from heedful.report.markdown import table

# One epoch, in twice the steps, is what two cores can afford for 80 runs.
SETTINGS = {"model": "accurate", "epochs": 1, "batch_size": 16, "aux_ratio": 0.33}
# Without n-grams, which would hide a part of what the network gains or loses.
SETTINGS |= {"ngrams": False, "category_weights": True, "gate": True}


def ablation(data: Path, name: str, workers: int) -> Comparison:
    rows = load_task(data, name).train
    knowledge = {
        "lexicon": [str(data / "raw/lex-vader/vader_lexicon.txt")],
        "aux": [str(data / "bench/sent/train.csv.gz")],
    }
    return heedful.compare(
        rows,
        rows["label"],
        {"accurate": SETTINGS | knowledge},
        MODELS / f"knowledge-{name}",
        repeats=5,
        holdout=0.4,
        ablate=True,
        workers=workers,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    rows = []
    for name in SMALL_TASKS:
        for verdict in ablation(arguments.data, name, arguments.workers).verdicts:
            gap = verdict.difference
            lead = f"{100 * gap.estimate:+.1f} ({100 * gap.low:+.1f} to {100 * gap.high:+.1f})"
            rows.append([f"{name}: {verdict.against}", lead, verdict.verdict])
    publish(PAGE, "knowledge", table(["Against", "Lead of the whole model", "Verdict"], rows))


if __name__ == "__main__":
    main()

from pathlib import Path
from typing import Annotated

from typer import Option

from heedful.cli import options as o
from heedful.cli.console import note, percent, print_table, progress_bar, say
from heedful.records import TrainingSummary


def train(
    data: o.DataFile,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The folder to write.")],
    model: o.ModelName = None,
    dev: o.Dev = None,
    seed: o.Seed = None,
    text: o.Text = None,
    label: o.Labels = None,
    context: o.Context = None,
    categories: o.Categories = None,
    positive: o.Positive = None,
    lexicon: o.Lexicons = None,
    aux: o.Aux = None,
    vectors: o.Vectors = None,
    tagger: o.Tagger = None,
    config: o.Config = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    file_format: o.Format = None,
) -> None:
    """Train a classifier on a table of labelled texts."""
    from heedful.bundle import check_destination
    from heedful.cli.loading import Source, settings_with
    from heedful.training import job
    from heedful.training.knowledge import Knowledge

    check_destination(output)
    settings = settings_with(
        config, model=model, seed=seed, lexicon=lexicon, aux=aux, vectors=vectors, tagger=tagger
    )
    source = Source.of(text, label, context, categories, sheet, encoding, file_format)
    corpus, _, columns = source.corpus(data, positive)
    dev_corpus = source.corpus_for(dev, corpus.heads, columns)[0] if dev else None
    knowledge = Knowledge.read(settings, columns)
    with progress_bar() as progress:
        bundle, summary = job.train(
            corpus, settings, knowledge, columns, dev_corpus, with_ngram=True, progress=progress
        )
    bundle.write(output)
    note(f"Saved {summary.model} in {output}.")
    _print_summary(summary)


def _print_summary(summary: TrainingSummary) -> None:
    say(f"Scores on {summary.scored_on}, in per cent. These rows also tuned the model.")
    by_model = {**summary.baselines, summary.model: summary.scores}
    rows = [
        (
            own[head].head,
            model,
            *map(percent, (own[head].macro_f1, own[head].accuracy, own[head].weighted_f1)),
        )
        for head in range(len(summary.scores))
        for model, own in reversed(by_model.items())
    ]
    print_table(["head", "model", "macro-F1", "accuracy", "weighted F1"], rows, text_columns=2)

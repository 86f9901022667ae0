from dataclasses import asdict

from heedful.cli import options as o
from heedful.cli.console import percent, print_json, print_table, say


def evaluate(
    model: o.ModelPath,
    data: o.DataFile,
    head: o.HeadName = None,
    as_json: o.AsJson = False,
    text: o.Text = None,
    label: o.Labels = None,
    context: o.Context = None,
    categories: o.Categories = None,
    long_texts: o.Joining = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    file_format: o.Format = None,
) -> None:
    """Score a model on labelled rows, beside the majority class."""
    from heedful.cli.loading import Source, scorer_from
    from heedful.evaluation.metrics import hard_labels, score, score_majority

    scorer = scorer_from(model, None, long_texts)
    source = Source.of(text, label, context, categories, sheet, encoding, file_format)
    only = None if head is None else scorer.head_index(head)
    corpus, _ = source.corpus_for(data, scorer.heads, scorer.columns, only)
    probabilities, results = scorer.probabilities(corpus.inputs), []
    for index, (own, columns) in enumerate(zip(scorer.heads, scorer.slices, strict=True)):
        if corpus.targets[:, columns].any():
            truth = hard_labels(corpus.targets[:, columns])
            predicted = scorer.choices(probabilities, index)
            results.append(
                (score(own, truth=truth, predicted=predicted), score_majority(own, truth=truth))
            )
    if as_json:
        heads = {s.head: {**asdict(s), "majority": asdict(floor)} for s, floor in results}
        print_json({**next(iter(heads.values())), "heads": heads})
        return
    for scores, floor in results:
        say(f"{scores.head}: {scores.n:,} rows, in per cent")
        named = (("model", scores), ("majority", floor))
        rows = [(name, *map(percent, (s.macro_f1, s.accuracy, s.weighted_f1))) for name, s in named]
        print_table(["", "macro-F1", "accuracy", "weighted F1"], rows)
        say()
        rows = [
            (name, *map(percent, (c.precision, c.recall, c.f1)), str(c.support))
            for name, c in scores.per_class.items()
        ]
        print_table(["label", "precision", "recall", "F1", "rows"], rows)

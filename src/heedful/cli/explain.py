from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from heedful.cli import options as o
from heedful.cli.console import console, inert, print_json, print_sections, say
from heedful.errors import HeedfulError
from heedful.records import Explanation

# Orange and blue, which colour-blind readers can tell apart.
_FOR, _AGAINST = (230, 159, 0), (86, 180, 233)


def explain(
    model: o.ModelPath,
    text: Annotated[str | None, Argument(metavar="TEXT", help="The text to explain.")] = None,
    file: Annotated[
        Path | None,
        Option("--file", metavar="FILE", help="Give the view over these texts instead."),
    ] = None,
    rows: Annotated[int, Option(min=1, metavar="N", help="How many of them to sample.")] = 500,
    head: o.HeadName = None,
    label: Annotated[
        str | None, Option(help="The label to explain; by default, the predicted one.")
    ] = None,
    context: Annotated[
        str | None, Option(help="The second input; with --file, its column.")
    ] = None,
    categories: Annotated[
        str | None, Option(help="The tokens' tags; with --file, their column.")
    ] = None,
    long_texts: o.Joining = None,
    as_json: o.AsJson = False,
    html: o.Html = None,
    text_column: o.Text = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    file_format: o.Format = None,
) -> None:
    """Show what each token contributes to a prediction, in one text or over a file."""
    from heedful.cli.loading import Source, scorer_from
    from heedful.data.corpus import Inputs, inputs_from_table
    from heedful.data.writer import check_output
    from heedful.explain import contributions

    if (text is None) == (file is None):
        raise HeedfulError("Give a TEXT in quotes, or a --file of texts.")
    check_output(html, [file, Path(model)])
    scorer = scorer_from(model, None, long_texts)
    if file:
        source = Source.of(text_column, None, context, categories, sheet, encoding, file_format)
        inputs = inputs_from_table(*source.table(file, scorer.columns, labelled=False))
        sample = contributions.explain_sample(scorer, inputs, scorer.head_index(head), rows)
        _show_overview([explanation for _, explanation in sample], as_json, html)
    else:
        contexts, tags = (None if value is None else [value] for value in (context, categories))
        _show(
            contributions.explain(scorer, Inputs([text or ""], contexts, tags), head, label),
            as_json,
            html,
        )


def _show(explanation: Explanation, as_json: bool, html: Path | None) -> None:
    from heedful.report.sections import of_explanation

    if html:
        from heedful.report.pages import explanation_page, save_page

        save_page(explanation_page(explanation), html)
    if as_json:
        print_json(asdict(explanation))
        return
    say(f"Prediction: {explanation.prediction}")
    say(f"Probability of {explanation.label}: {explanation.probability:.3f}")
    say()
    _print_coloured(explanation)
    if console().is_terminal:
        say(f"Orange speaks for {explanation.label}, and blue against.")
    print_sections(of_explanation(explanation))


def _show_overview(explanations: list[Explanation], as_json: bool, html: Path | None) -> None:
    from heedful.explain.overview import overview

    sections = overview(explanations)
    if html:
        from heedful.report.pages import overview_page, save_page

        save_page(overview_page(sections, explanations), html)
    if as_json:
        print_json({section.name: asdict(section) for section in sections})
    else:
        print_sections(sections)


def _print_coloured(explanation: Explanation) -> None:
    from rich.text import Text

    strongest = max((abs(token.contribution) for token in explanation.tokens), default=0) or 1
    line, at = Text(), 0
    for token in explanation.tokens:
        strength = abs(token.contribution) / strongest
        colour = _FOR if token.contribution > 0 else _AGAINST
        shade = ",".join(str(round(255 - (255 - part) * strength)) for part in colour)
        line.append(inert(explanation.text[at : token.start]))
        line.append(inert(token.text), f"#000000 on rgb({shade})" if strength > 0.1 else None)
        at = token.end
    console().print(line.append(inert(explanation.text[at:])))

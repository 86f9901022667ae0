from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from heedful.cli import options as o
from heedful.cli.console import console, inert, print_json, print_table, say
from heedful.records import Explanation

# Orange and blue, which colour-blind readers can tell apart.
_FOR, _AGAINST = (230, 159, 0), (86, 180, 233)


def explain(
    model: o.ModelPath,
    text: Annotated[str, Argument(metavar="TEXT", help="The text to explain.")],
    head: o.HeadName = None,
    label: Annotated[
        str | None, Option(help="The label to explain; by default, the predicted one.")
    ] = None,
    context: Annotated[
        str | None, Option(metavar="TEXT", help="The second input, if the model takes one.")
    ] = None,
    categories: Annotated[
        str | None, Option(metavar="TAGS", help="The tokens' tags, if the model takes them.")
    ] = None,
    long_texts: o.Joining = None,
    as_json: o.AsJson = False,
) -> None:
    """Show what each token of a text contributes to its prediction."""
    from heedful.model import load

    loaded = load(model, long_texts=long_texts and str(long_texts))
    explanation = loaded.explain(
        text, context=context, categories=categories, head=head, label=label
    )
    if as_json:
        print_json(asdict(explanation))
    else:
        _print(explanation)


def _print(explanation: Explanation) -> None:
    say(f"Prediction: {explanation.prediction}")
    say(f"Probability of {explanation.label}: {explanation.probability:.3f}")
    say()
    _print_coloured(explanation)
    say(f"Orange speaks for {explanation.label}, and blue against.")
    say()
    rows = [
        (
            t.text,
            t.category,
            ", ".join(t.lexicon),
            "" if t.attention is None else f"{t.attention:.3f}",
            f"{t.contribution:+.3f}",
        )
        for t in explanation.tokens
    ]
    print_table(["token", "category", "lexicon", "attention", "contribution"], rows, text_columns=3)
    if explanation.category_weights:
        weights = sorted(explanation.category_weights.items(), key=lambda item: -item[1])
        say()
        print_table(["category", "weight"], [(name, f"{weight:.3f}") for name, weight in weights])
    if explanation.gate:
        say()
        say("Gate: " + ", ".join(f"expert {n} {g:.2f}" for n, g in enumerate(explanation.gate, 1)))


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

"""What a model attends to over a whole corpus."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from heedful.records import Explanation, Section

_TOP_WORDS = 15


def overview(explanations: Sequence[Explanation]) -> list[Section]:
    """Each explanation is of its own predicted label."""
    by_category = defaultdict(list)
    by_word = defaultdict(list)
    gates = defaultdict(list)
    for explanation in explanations:
        for token in explanation.tokens:
            by_category[token.category].append(token)
            by_word[str(explanation.label), token.text.casefold()].append(token.contribution)
        if explanation.gate:
            gates[str(explanation.label)].append(explanation.gate)

    total = sum(abs(token.contribution) for tokens in by_category.values() for token in tokens) or 1
    shares = {
        name: sum(abs(token.contribution) for token in tokens) / total
        for name, tokens in by_category.items()
    }
    categories = [
        [
            name,
            len(by_category[name]),
            shares[name],
            _mean([token.attention for token in by_category[name]]),
        ]
        for name in sorted(shares, key=lambda name: -shares[name])
    ]
    # The square root keeps both one strong use and many weak ones from filling the list.
    ranked = sorted(by_word, key=lambda key: -sum(by_word[key]) / (len(by_word[key]) + 2) ** 0.5)
    words = [
        [
            label,
            ", ".join(
                [word for own, word in ranked if own == label and sum(by_word[own, word]) > 0][
                    :_TOP_WORDS
                ]
            ),
        ]
        for label in sorted({label for label, _ in by_word})
    ]
    summary = (
        f"Over {len(explanations):,} texts, {categories[0][0]} tokens carry the most: "
        f"{categories[0][2]:.0%} of all contribution."
    )
    sections = [
        Section(
            "categories",
            "Weight by category",
            summary,
            ["category", "tokens", "share of contribution", "mean attention"],
            categories,
        ),
        Section("words", "Top words by class", "", ["predicted", "words"], words),
    ]
    if gates:
        rows = [
            [label, len(own), *np.mean(own, axis=0).tolist()]
            for label, own in sorted(gates.items())
        ]
        experts = [f"expert {number}" for number in range(1, len(rows[0]) - 1)]
        sections.append(
            Section("experts", "Use of the experts", "", ["predicted", "texts", *experts], rows)
        )
    return sections


def _mean(values: Sequence[float | None]) -> float | None:
    return None if None in values else float(np.mean(np.array(values)))

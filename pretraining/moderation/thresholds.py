"""Chooses each head's threshold on the pool's dev rows."""

import numpy as np
import polars as pl
from polars import col
from scipy.special import expit, logit

from pretraining.moderation.heads import HEADS, KINDS_OF_TOXICITY

_SOFTNESS = 0.25  # in log-odds: a row this near a threshold counts partly on each side
# F1 would flag whatever has about one chance in three. This is nearer an even chance, as a false
# alarm is as bad as a miss, and still finds the rare kinds of abuse.
_RECALL_WEIGHT = 0.5
# Of harmless posts about groups: those that any head may flag, and those that `hate` may.
_MOST_FALSE_ALARMS, _MOST_CALLED_HATE = 0.05, 0.035
_THRESHOLDS = np.linspace(0.02, 0.9, 89)
_CUTS = logit(_THRESHOLDS)[:, None]
_HATE = HEADS.index("hate")
_FLOORED = [head for head in KINDS_OF_TOXICITY if head != "hate"]


def thresholds(dev: pl.DataFrame, log_odds: np.ndarray, leniency: float) -> list[float]:
    """No kind of toxicity but `hate` gets a threshold under that of `toxicity`.

    So whatever is flagged as one of them is flagged as toxic. raising.py sees to that for `hate`.
    `leniency` multiplies the false alarms that are allowed.
    """
    hate = _for_hate(dev, log_odds[:, _HATE], leniency * _MOST_CALLED_HATE)
    log_odds = log_odds.copy()
    log_odds[:, 0] = log_odds[:, [0, *map(HEADS.index, _FLOORED)]].max(axis=1)
    merits = {head: _f_scores(dev, head, log_odds[:, at]) for at, head in enumerate(HEADS)}
    from_here_up = [np.maximum.accumulate(merits[head][::-1])[::-1] for head in _FLOORED]
    floor = int(np.argmax(len(_FLOORED) * merits["toxicity"] + sum(from_here_up)))
    flagged = (log_odds[:, 0] >= _CUTS) | (log_odds[:, _HATE] >= _CUTS[hate])
    floor = max(floor, hate, _lowest_safe(dev, flagged, leniency * _MOST_FALSE_ALARMS))
    chosen = {head: int(merit.argmax()) for head, merit in merits.items()}
    chosen |= {head: floor + int(merits[head][floor:].argmax()) for head in _FLOORED}
    chosen |= {"toxicity": floor, "hate": hate}
    return [round(float(_THRESHOLDS[chosen[head]]), 2) for head in HEADS]


def _for_hate(dev: pl.DataFrame, log_odds: np.ndarray, most: float) -> int:
    """Among texts about groups, the share of hate missed counts as much as that of false alarms.

    Hate is so rare on a real forum that its calibrated probability is low even where it is plain.
    """
    flagged = expit((log_odds - _CUTS) / _SOFTNESS)
    labels, merit = dev["hate"].to_numpy(), np.zeros(len(_THRESHOLDS))
    about = dev.select(col("about_a_group") | col("source").is_in(["dynahate", "gahd"]))
    for source in ("dynahate", "gahd", "model-written"):
        own = about.to_series().to_numpy() & (dev["source"] == source).to_numpy()
        if own.any():
            hateful, other = flagged[:, own & (labels > 0.5)], flagged[:, own & (labels <= 0.5)]
            merit += hateful.mean(axis=1) - other.mean(axis=1)
    return max(int(merit.argmax()), _lowest_safe(dev, log_odds >= _CUTS, most))


def _f_scores(dev: pl.DataFrame, head: str, log_odds: np.ndarray) -> np.ndarray:
    """At each threshold. Every group of dev rows weighs the same."""
    natural = col("natural").fill_null(1)
    known = dev[head].is_not_null().to_numpy()
    weights = dev.select(natural / natural.sum().over("group")).to_numpy()[known, 0]
    truth = dev[head].to_numpy()[known] > 0.5
    flagged = expit((log_odds[known] - _CUTS) / _SOFTNESS)
    return flagged @ (weights * truth) / (flagged @ weights + _RECALL_WEIGHT * weights @ truth)


def _lowest_safe(dev: pl.DataFrame, flagged: np.ndarray, most: float) -> int:
    """The first threshold that flags no more of either forum's harmless posts about groups."""
    forums = dev.select(
        reddit=col("source") == "reddit-identity",
        wikipedia=(col("source") == "jigsaw") & col("about_a_group") & (col("toxicity") == 0),
    )
    shares = np.max([flagged[:, own.to_numpy()].mean(axis=1) for own in forums], axis=0)
    return min(int((shares > most).sum()), len(_THRESHOLDS) - 1)

"""SKS's equations for one text, in NumPy, with none of the network's shortcuts."""

import numpy as np
from scipy.special import softmax

from reference.pac import dense, relu


def encoder(p, name, settings, X):
    projections = np.split(np.vstack([p[f"{name}.word_qkv"], p[f"{name}.category_qkv"]]), 3, axis=1)
    size, heads, received = settings.head_size, [], []
    for head in range(settings.attention_heads):
        first = 0 if settings.tied_heads else head * size
        Q, K, V = (X @ W[:, first : first + size] for W in projections)
        scale = (
            np.sqrt(size) if settings.attention_scale == "root" else size * settings.attention_heads
        )
        attention = softmax(Q @ K.T / scale, axis=1)
        heads.append(attention @ V)
        received.append(attention.mean(0))
    h = np.hstack(heads) @ p[f"{name}.joined"]
    if settings.token_layer:
        h = relu(dense(p, f"{name}.token_layer", h))
    pooled = np.concatenate([h.max(0), h.mean(0)])
    return relu(dense(p, f"{name}.second", relu(dense(p, f"{name}.first", pooled)))), np.mean(
        received, 0
    )


def forward(p, settings, words, category, task):
    """`words` is [L, D], padding and repeats written out. Returns logits, gate and attention."""
    X = np.hstack([words, np.tile(category, (len(words), 1))])
    E, received = map(
        np.array, zip(*(encoder(p, f"experts.{i}", settings, X) for i in range(3)), strict=True)
    )
    g = np.full(3, 1 / 3)
    if settings.gate:
        g = softmax(
            dense(p, f"tasks.{task}.gate", encoder(p, f"tasks.{task}.encoder", settings, X)[0])
        )
    logits = dense(p, f"tasks.{task}.tower.3", relu(dense(p, f"tasks.{task}.tower.0", g @ E)))
    return logits, g, g @ received

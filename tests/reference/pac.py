"""PAC's equations for one text, in NumPy. `p` holds the network's weights by name."""

import numpy as np


def relu(x):
    return np.maximum(x, 0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def dense(p, name, x):
    return x @ p[f"{name}.weight"].T + p[f"{name}.bias"]


def lstm(p, name, x):
    h = c = np.zeros(p[f"{name}.weight_hh_l0"].shape[1])
    states = []
    for step in x:
        gates = p[f"{name}.weight_ih_l0"] @ step + p[f"{name}.weight_hh_l0"] @ h
        i, f, g, o = np.split(gates + p[f"{name}.bias_ih_l0"] + p[f"{name}.bias_hh_l0"], 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        states.append(h)
    return np.array(states)


def bilstm(p, name, x):
    ahead = lstm(p, f"{name}.ahead", x)
    back = lstm(p, f"{name}.back", x[::-1])[::-1]
    return np.hstack([ahead, back]), np.concatenate([ahead[-1], back[0]])


def convolution(p, name, x):
    windows = np.array([x[t : t + 3].T.ravel() for t in range(len(x) - 2)])
    return relu(windows @ p[f"{name}.weight"].reshape(32, -1).T + p[f"{name}.bias"])


def cnn(p, name, x, length):
    first = convolution(p, f"{name}.first", np.pad(x, ((0, length - len(x)), (0, 0))))
    pooled = np.array([first[t : t + 2].max(0) for t in range(0, len(first) - 1, 2)])
    return convolution(p, f"{name}.second", pooled).T.ravel()


def forward(p, settings, X, M, tfidf):
    """X is [L, D] and M is [P, L]. Returns the probabilities and the token weights."""
    S = {
        "tfidf": lambda: tfidf,
        "bilstm": lambda: bilstm(p, "encoder", X)[1],
        "average": lambda: X.sum(0) / np.linalg.norm(X.sum(0)),
        "cnn": lambda: cnn(p, "summariser", X, settings.window),
    }[settings.source]()
    z = relu(dense(p, "source_layer", S))
    w = np.clip(0.2 * dense(p, "weight_layer", z) + 0.5, 0, 1)
    a = w @ M
    if settings.weighs == "word":
        r = bilstm(p, "reader", a[:, None] * X)[1]
    elif settings.second_lstm:
        r = bilstm(p, "reader", a[:, None] * bilstm(p, "encoder", X)[0])[1]
    else:
        r = a @ bilstm(p, "encoder", X)[0]
    unit = sigmoid(dense(p, "classifier.output", relu(dense(p, "classifier.hidden", r))))[0]
    return np.array([1 - unit, unit]), a

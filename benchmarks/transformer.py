"""The transformer peer: plain fine-tuning with Hugging Face's classifier."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.systems import ENCODER, Predictor, System, macro_f1
from benchmarks.tasks import Task, joined_texts

_BATCH_ROWS, _LEARNING_RATE = 32, 1e-4


class Transformer(System):
    def fit(self, task: Task, seed: int, folder: Path) -> None:
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        train, dev = task.with_dev(seed)
        labels, truth, counts = np.unique(
            train["label"].to_numpy(), return_inverse=True, return_counts=True
        )
        torch.manual_seed(seed)
        tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        model = AutoModelForSequenceClassification.from_pretrained(
            ENCODER, id2label=dict(enumerate(labels))
        )
        ids = _encode(tokenizer, joined_texts(train))
        epochs = 3 if len(ids) < 5000 else 2 if len(ids) < 10_000 else 1
        per_epoch = len(ids) // _BATCH_ROWS
        steps, random, best = epochs * per_epoch, np.random.default_rng(seed), -1.0
        optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min(10 * (step + 1) / steps, 1 - step / steps)
        )
        loss = torch.nn.CrossEntropyLoss(torch.tensor(counts**-0.5).float())
        for _ in range(epochs):
            order = np.argsort(np.log(list(map(len, ids))) + random.normal(0, 0.05, len(ids)))
            batches = np.array_split(order, per_epoch)
            for rows in (batches[index] for index in random.permutation(per_epoch)):
                batch = tokenizer.pad(
                    {"input_ids": [ids[row] for row in rows]}, return_tensors="pt"
                )
                loss(model.train()(**batch).logits, torch.from_numpy(truth[rows])).backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimiser.step()
                schedule.step()
                optimiser.zero_grad()
            if (score := macro_f1(dev, _predict(tokenizer, model, joined_texts(dev)))) > best:
                best = score
                model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)

    def load(self, folder: Path, threads: int) -> Predictor:
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        torch.set_num_threads(threads)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        model = AutoModelForSequenceClassification.from_pretrained(folder)
        return lambda texts: _predict(tokenizer, model, texts)


def _encode(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    """Links are shortened, as is usual for tweets, since each would be a dozen random subwords."""
    texts = [re.sub(r"https?://\S+", "http", text) for text in texts]
    return tokenizer(texts, truncation=True, max_length=128)["input_ids"]


def _predict(tokenizer: Any, model: Any, texts: Sequence[str]) -> list[str]:
    import torch

    ids = _encode(tokenizer, texts)
    order, chosen = np.argsort(list(map(len, ids))), np.empty(len(ids), np.int64)
    with torch.inference_mode():
        for rows in np.array_split(order, len(order) // _BATCH_ROWS + 1):
            batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            chosen[rows] = model.eval()(**batch).logits.argmax(1).numpy()
    return [model.config.id2label[index] for index in chosen.tolist()]

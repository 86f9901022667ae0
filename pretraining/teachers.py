"""What larger models make of the pool's texts. Answers are cached in shards, so a run resumes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SENTIMENT_TEACHER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
OPENING_WORDS = 32
_SHARD_ROWS = 5000
_BATCH_ROWS = 32


def opening(text: str) -> str:
    """The part of a text that the teachers read."""
    return " ".join(text.split()[:OPENING_WORDS])


def ask_teacher(name: str, texts: Sequence[str], cache: Path) -> np.ndarray:
    """The encoder's mean state for each text, or the sentiment teacher's two logits."""
    cache.mkdir(parents=True, exist_ok=True)
    shards = []
    for start in range(0, len(texts), _SHARD_ROWS):
        rows = texts[start : start + _SHARD_ROWS]
        path = cache / f"{start}-{start + len(rows)}.npy"
        if not path.exists():
            partial = path.with_suffix(".partial.npy")
            np.save(partial, _answers(name, rows).astype(np.float16))
            partial.replace(path)
        shards.append(np.load(path))
    return np.concatenate(shards).astype(np.float32)


@torch.inference_mode()
def _answers(name: str, texts: Sequence[str]) -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(name)
    loader = AutoModel if name == ENCODER else AutoModelForSequenceClassification
    model = loader.from_pretrained(name).eval()
    pieces = tokenizer(list(texts), truncation=True, max_length=64)["input_ids"]
    order = np.argsort([len(ids) for ids in pieces], kind="stable")
    answers = []
    for start in range(0, len(order), _BATCH_ROWS):
        ids = [pieces[row] for row in order[start : start + _BATCH_ROWS]]
        batch = tokenizer.pad({"input_ids": ids}, return_tensors="pt")
        output = model(**batch)
        if name == ENCODER:
            mask = batch["attention_mask"].unsqueeze(-1)
            answers.append((output.last_hidden_state * mask).sum(1) / mask.sum(1))
        else:
            answers.append(output.logits)
    return torch.cat(answers).numpy()[np.argsort(order)]

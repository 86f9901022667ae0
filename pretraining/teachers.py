"""What larger models make of the pool's texts. Answers are cached in shards, so a run resumes."""

import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from heedful.training.onnx_export import to_onnx

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # describes the vocabulary's pieces
MEANING_TEACHER = "intfloat/e5-small-v2"
SENTIMENT_TEACHER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_PREFIXES = {MEANING_TEACHER: "query: "}  # as its makers ask
_SHARD_ROWS = 5000
_BATCH_ROWS = 16


class _Batch(NamedTuple):
    input_ids: torch.Tensor
    attention_mask: torch.Tensor


class _Answer(NamedTuple):
    answer: torch.Tensor


class _Teacher(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.classifies = name == SENTIMENT_TEACHER
        loader = AutoModelForSequenceClassification if self.classifies else AutoModel
        self.model = loader.from_pretrained(name, attn_implementation="eager").eval()

    def forward(self, batch: _Batch) -> _Answer:
        output = self.model(**batch._asdict(), output_hidden_states=True)
        mask = batch.attention_mask.unsqueeze(-1)
        mean = (output.hidden_states[-1] * mask).sum(1) / mask.sum(1)
        return _Answer(torch.cat([output.logits, mean], 1) if self.classifies else mean)


def ask_teacher(name: str, texts: Sequence[str], folder: Path) -> np.ndarray:
    """The teacher's mean state for each text, after its two logits if it judges sentiment."""
    folder.mkdir(parents=True, exist_ok=True)
    shards = []
    for start in range(0, len(texts), _SHARD_ROWS):
        rows = texts[start : start + _SHARD_ROWS]
        path = folder / f"{start}-{start + len(rows)}.npy"
        if not path.exists():
            partial = path.with_suffix(".partial.npy")
            np.save(partial, _answers(name, rows).astype(np.float16))
            partial.replace(path)
        shards.append(np.load(path))
    return np.concatenate(shards).astype(np.float32)


@cache
def _session(name: str) -> Any:
    """The teachers of whole sentences run in int8, which is twice as quick."""
    mask = np.tril(np.ones((3, 5), np.int64), 2)
    graph = to_onnx(
        _Teacher(name), _Batch, {"input_ids": 1000 * mask, "attention_mask": mask}, axes={}
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "teacher.onnx"
        path.write_bytes(graph)
        if name != ENCODER:
            quantize_dynamic(path, path, ["MatMul"], per_channel=True, reduce_range=True)
        return onnxruntime.InferenceSession(path, options)


def _answers(name: str, texts: Sequence[str]) -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(name)
    prefixed = [_PREFIXES.get(name, "") + text for text in texts]
    pieces = tokenizer(prefixed, truncation=True, max_length=64)["input_ids"]
    order = np.argsort([len(ids) for ids in pieces], kind="stable")
    answers = []
    for start in range(0, len(order), _BATCH_ROWS):
        ids = [pieces[row] for row in order[start : start + _BATCH_ROWS]]
        batch = tokenizer.pad({"input_ids": ids}, return_tensors="np")
        answers.append(_session(name).run(None, dict(batch))[0])
    return np.concatenate(answers)[np.argsort(order)]

"""Sentence vectors from a BERT or XLM-RoBERTa model in the Sentence Transformers layout.

This is plain NumPy because PyTorch is a download of gigabytes, and many models publish no ONNX file.
"""

from __future__ import annotations

import json
from pathlib import Path

import ml_dtypes  # noqa: F401  Teaches NumPy the bfloat16 that many weights are stored in.
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Floats = NDArray[np.float32]

FILES = ["config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"]
MAX_TOKENS = 256
WORDS = "embeddings.word_embeddings.weight"


def gelu(x: Floats) -> Floats:
    """The tanh form, which is within 0.001 of the exact one."""
    result: Floats = 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))
    return result


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        kind = self.config["model_type"]
        if kind not in ("bert", "roberta", "xlm-roberta") or self.config["hidden_act"] != "gelu":
            raise ValueError(f"a {kind} model cannot be run locally; serve it behind an endpoint")
        self.first_position = 0 if kind == "bert" else self.config["pad_token_id"] + 1
        self.pools_first = json.loads((folder / "1_Pooling/config.json").read_bytes())["pooling_mode_cls_token"]
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        # The vocabulary is most of the model and is only looked up, so it stays as small as it was stored.
        self.weights = {
            name: tensor if name == WORDS else tensor.astype(np.float32)
            for name, tensor in load_file(folder / "model.safetensors").items()
        }

    def encode(self, texts: list[str]) -> Floats:
        """One unit vector for each text. Texts of one length go through together, so nothing is padded."""
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch(texts)]
        vectors = np.empty((len(texts), self.config["hidden_size"]), np.float32)
        for length in set(map(len, tokens)):
            rows = [row for row, ids in enumerate(tokens) if len(ids) == length]
            states = self._run(np.array([tokens[row] for row in rows]))
            vectors[rows] = states[:, 0] if self.pools_first else states.mean(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def _run(self, ids: NDArray[np.int64]) -> Floats:
        positions = self.weights["embeddings.position_embeddings.weight"][self.first_position :][: ids.shape[1]]
        x = self.weights[WORDS][ids].astype(np.float32) + positions
        x = self._normalise("embeddings", x + self.weights["embeddings.token_type_embeddings.weight"][0])
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._linear(f"{layer}.attention.output.dense", self._attend(layer, x))
            x = self._normalise(f"{layer}.attention.output", x + attended)
            inner = gelu(self._linear(f"{layer}.intermediate.dense", x))
            x = self._normalise(f"{layer}.output", x + self._linear(f"{layer}.output.dense", inner))
        return x

    def _attend(self, layer: str, x: Floats) -> Floats:
        by_head = (*x.shape[:2], self.config["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{layer}.attention.self.{part}", x).reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Floats = (shares / shares.sum(axis=-1, keepdims=True)) @ value
        return mixed.swapaxes(1, 2).reshape(x.shape)

    def _linear(self, name: str, x: Floats) -> Floats:
        flat: Floats = x.reshape(-1, x.shape[-1]) @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def _normalise(self, name: str, x: Floats) -> Floats:
        spread = np.sqrt(x.var(axis=-1, keepdims=True) + self.config["layer_norm_eps"])
        scale, shift = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        result: Floats = (x - x.mean(axis=-1, keepdims=True)) / spread * scale + shift
        return result

"""Exports two models of the hub with PyTorch into the given folder, each beside its inputs, for `make exports`."""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers


class Logits(torch.nn.Module):
    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)), use_cache=False).logits


def export(path, model, feeds, opset):
    inputs = tuple(map(torch.from_numpy, feeds.values()))
    torch.onnx.export(Logits(model, list(feeds)).eval(), inputs, path, input_names=list(feeds), opset_version=opset)
    np.savez(path.with_suffix(".npz"), **feeds)


folder, random = Path(sys.argv[1]), np.random.default_rng(0)
folder.mkdir(parents=True, exist_ok=True)
export(
    folder / "gpt2.onnx",
    transformers.GPT2LMHeadModel.from_pretrained("openai-community/gpt2"),
    {"input_ids": random.integers(0, 50000, (1, 32)), "attention_mask": np.ones((1, 32), np.int64)},
    opset=18,
)
export(
    folder / "whisper-tiny.onnx",
    transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny"),
    {
        "input_features": random.standard_normal((1, 80, 3000), np.float32),
        "decoder_input_ids": random.integers(0, 50000, (1, 8)),
    },
    opset=23,  # which has Attention
)

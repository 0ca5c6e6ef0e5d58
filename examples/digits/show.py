"""Draws the demo's images above what the model read in them. Takes the folder that `goldref run` wrote."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx

results = Path(sys.argv[1])
(output,) = json.loads((results / "manifest.json").read_text())["outputs"]
images = onnx.numpy_helper.to_array(onnx.load_tensor(Path(__file__).parent / "test_data_set_0/input_0.pb"))

for row in images[:, 0].swapaxes(0, 1):
    print(" ".join("".join("#" if pixel > 0.5 else "." for pixel in line) for line in row))
print(" ".join(f"{p.argmax()} ({p.max():.1%})".center(12) for p in np.load(results / output["file"])))
print(f"\nsha256 of '{output['name']}', the same on every machine: {output['sha256']}")

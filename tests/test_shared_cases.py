"""Cases of kinds that other runtimes get wrong, and invalid models beside their repairs."""

import json
import warnings

import numpy as np
import onnx
import pytest

from support import SHARED, command, needs_shared


def values_in(folder, role):
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in sorted(folder.glob(f"{role}_*.pb"))]


@needs_shared("cases")
@pytest.mark.parametrize(
    "file", sorted(SHARED.glob("cases/*/*/case.json")), ids=lambda path: "/".join(path.parts[-3:-1])
)
def test_shared_case(file, tmp_path):
    case, model, data = json.loads(file.read_text()), file.with_name("model.onnx"), file.with_name("test_data_set_0")
    validated = command("validate", model)
    result = command("run", model, *(["-i", data] if data.is_dir() else []), "-o", tmp_path, "--format", "pb")
    if case["expect"] == "invalid":
        refusal = validated if case.get("static") else result
        assert (refusal.returncode, case.get("mentions", "") in refusal.stderr) == (3, True), refusal.stderr
        return
    assert result.returncode == 0, result.stderr
    if case["expect"] == "runs":
        assert validated.returncode == 0, validated.stderr
        return
    outputs = json.loads((tmp_path / "manifest.json").read_text())["outputs"]
    for output, expected in zip(outputs, values_in(data, "output"), strict=True):
        actual = onnx.numpy_helper.to_array(onnx.load_tensor(tmp_path / output["file"]))
        if case["expect"] == "close":
            np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True)
        else:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert (actual.dtype, repr(actual.tolist())) == (expected.dtype, repr(expected.tolist()))

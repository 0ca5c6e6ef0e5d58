"""Real models pass `diff` against onnxruntime's conversions, and the peers pass `check` on those."""

import functools

import pytest
from onnx.reference import ReferenceEvaluator

import goldref
from conversions import CONVERSIONS, feeds_for, real_models, why_impossible
from quantized import in_onnxruntime_session, within_onnxruntime_range

pytestmark = pytest.mark.filterwarnings("ignore::goldref.ModelWarning", "ignore::RuntimeWarning")

MODELS = ["digits", "mnist", "super_resolution", "basic_pitch", "mobilenet", "minilm", "resnet50"]
USUAL = ["optimised-extended", "float16", "qdq-channel-uint8-unfolded", "qoperator-tensor-uint8-folded", "dynamic"]
QUICK = {"digits", "mnist", "basic_pitch"}

each_pair = pytest.mark.parametrize(
    ("name", "conversion"),
    [
        pytest.param(name, conversion, marks=[] if name in QUICK and conversion in USUAL else pytest.mark.sweep)
        for name in MODELS
        for conversion in (CONVERSIONS if name in QUICK else USUAL)
        if not why_impossible(name, conversion)
    ],
)


@functools.lru_cache(maxsize=1)
def original(name):
    return real_models()[name]()


def assert_passes(report):
    assert report["verdict"] == "passed", str(report)


@each_pair
def test_no_false_alarm(name, conversion):
    model, feeds = original(name)
    converted = CONVERSIONS[conversion](model, feeds)
    assert_passes(goldref.diff(model, converted, feeds))

    converted, feeds = within_onnxruntime_range(converted), feeds_for(converted, feeds)
    assert_passes(goldref.check(converted, feeds, in_onnxruntime_session(converted)))
    try:
        tensors = ReferenceEvaluator(converted).run(None, feeds, intermediate=True)
    except (NotImplementedError, RuntimeError):
        return  # it lacks com.microsoft, and old versions of some operators
    assert_passes(goldref.check(converted, feeds, {name: x for name, x in tensors.items() if name}))

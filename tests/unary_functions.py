"""ONNX's elementwise functions from one float to one float."""

from generated import OPERATORS, dtype_of

UNARY_FUNCTIONS = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor HardSwish Log Log1p Mish Neg
    Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh Celu Elu Gelu HardSigmoid LeakyRelu Selu
    Shrink Swish ThresholdedRelu""".split()  # noqa: SIM905


def types_allowed(op):
    return [dtype_of(name) for name in OPERATORS[op][-1].type_constraints[0].allowed_type_strs]

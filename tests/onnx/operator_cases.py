"""Each case adds nodes to a graph, and yields their outputs with what NumPy makes of the same."""

import itertools
import math

import numpy as np
from onnx import numpy_helper

from build_models import code_of, reals, whole

CASES = []
f16, f32, f64, i64 = np.float16, np.float32, np.float64, np.int64
erf = np.vectorize(math.erf, [f32])


def case(function):
    CASES.append(function)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@case
def functions(g):
    x = reals(3, 5)
    for name, f, domain in [
        *((name, getattr(np, name.lower()), x)
          for name in "Abs Ceil Cos Cosh Exp Floor Reciprocal Sign Sin Sinh Tan Tanh".split()),
        ("Acos", np.arccos, x / 2), ("Asin", np.arcsin, x / 2), ("Atanh", np.arctanh, x / 2),
        ("Acosh", np.arccosh, x + 3), ("Asinh", np.arcsinh, x), ("Atan", np.arctan, x),
        ("Log", np.log, x + 2), ("Sqrt", np.sqrt, x + 2), ("Neg", np.negative, x), ("Erf", erf, x),
        ("Round", np.rint, f32([0.5, 1.5, -2.5, 2.6])), ("Exp", np.exp, f16(x)),
        ("Abs", np.abs, np.int8([-3, 4])), ("Sign", np.sign, np.uint8([0, 200])),
    ]:
        yield getattr(g, name)(domain), f(domain)
    yield g.Erf(np.int32([1, -9])), np.int32([0, -1])
    odd = f32([np.inf, -np.inf, np.nan, 1])
    yield g.IsNaN(odd), np.isnan(odd)
    yield g.IsInf(odd, detect_negative=0), np.isposinf(odd)


@case
def activations(g):
    x = np.append(reals(9), f32([-200, 0, 200]))
    v, positive, softplus = g.input(x), x > 0, np.logaddexp(0, x)
    slope = reals(1)
    yield g.Relu(v), np.maximum(x, 0)
    yield g.Relu(np.int32([-1, 2])), np.int32([0, 2])
    yield g.LeakyRelu(v), np.where(positive, x, 0.01 * x)
    yield g.PRelu(v, slope), np.where(positive, x, slope * x)
    yield g.Elu(v, alpha=2.0), np.where(positive, x, 2 * np.expm1(x))
    yield g.Celu(v, alpha=2.0), np.where(positive, x, 2 * np.expm1(x / 2))
    yield g.Selu(v), 1.050701 * np.where(positive, x, 1.673263 * np.expm1(x))
    yield g.Sigmoid(v), sigmoid(x)
    yield g.Swish(v, alpha=2.0), x * sigmoid(2 * x)
    yield g.HardSigmoid(v), np.clip(0.2 * x + 0.5, 0, 1)
    yield g.HardSwish(v), x * np.clip(x / 6 + 0.5, 0, 1)
    yield g.Softplus(v), softplus
    yield g.Mish(v), x * np.tanh(softplus)
    yield g.Softsign(v), x / (1 + abs(x))
    yield g.ThresholdedRelu(v), np.where(x > 1, x, 0)
    yield g.Shrink(v, bias=0.25), np.where(abs(x) > 0.5, x - 0.25 * np.sign(x), 0)
    yield g.Gelu(v), x / 2 * (1 + erf(x / math.sqrt(2)))
    yield g.Gelu(v, approximate="tanh"), x / 2 * (1 + np.tanh(0.7978846 * (x + 0.044715 * x**3)))


@case
def broadcasting(g):
    for left, right in [((2, 1, 3), (4, 1)), ((), (3,)), ((0, 3), (1, 3)), ((2, 3), (2, 3))]:
        a, b = reals(*left), reals(*right)
        yield g.Sub(a, b), a - b
    a, b, c = reals(2, 1), reals(3), reals()
    for name, f in [("Add", np.add), ("Mul", np.multiply), ("Div", np.divide)]:
        yield getattr(g, name)(f16(a), f16(b)), f(f16(a), f16(b))
    yield g.Where(a > 0, b, c), np.where(a > 0, b, c)
    yield g.Max(a, b, c), np.maximum(np.maximum(a, b), c)
    yield g.Min(a, f32([np.nan, 0])), np.minimum(a, f32([np.nan, 0]))
    yield g.Mean(a, b, c), (a + b + c) / 3
    yield g.Sum(*[g.input(b)] * 300), 300 * b
    yield g.Clip(b, None, f32(0.5)), np.minimum(b, 0.5)
    yield g.Clip(b, 1.0, -1.0), np.full(3, -1, f32)


@case
def integers_and_logic(g):
    a, b = np.int16([7, -7, 7, -7, 3]), np.int16([2, 2, -2, -2, 3])
    for name, f in [("Equal", np.equal), ("Less", np.less), ("LessOrEqual", np.less_equal),
                    ("Greater", np.greater), ("GreaterOrEqual", np.greater_equal), ("Mod", np.mod),
                    ("BitwiseAnd", np.bitwise_and), ("BitwiseOr", np.bitwise_or),
                    ("BitwiseXor", np.bitwise_xor)]:
        yield getattr(g, name)(a, b), f(a, b)
    for name, f in [("And", np.logical_and), ("Or", np.logical_or), ("Xor", np.logical_xor)]:
        yield getattr(g, name)(a > 0, b > 0), f(a > 0, b > 0)
    yield g.Not(a > 0), a <= 0
    yield g.BitwiseNot(a), ~a
    yield g.Div(a, b), np.int16([3, -3, -3, 3, 1])
    yield g.Mod(f64(a), f64(b), fmod=1), np.fmod(f64(a), b)
    yield g.BitShift(np.uint8([129, 4]), np.uint8([1, 8]), direction="LEFT"), np.uint8([2, 0])
    yield g.BitShift(np.uint64([2**63]), np.uint64([62]), direction="RIGHT"), np.uint64([2])
    yield g.Pow(i64([3, -1, 2, 0]), np.int32([39, -3, -1, 0])), i64([3**39, -1, 0, 1])
    yield g.Pow(np.int32([9, 2]), f32([0.5, 11])), np.int32([3, 2048])
    yield g.Pow(f32([-2, 3]), np.uint8([3, 2])), f32([-8, 9])
    yield g.Pow(f32(-1), i64(2**24 + 1)), f32(-1)


@case
def casts(g):
    types = [bool, np.int8, np.uint16, np.int32, np.uint32, i64, np.uint64, f16, f32, f64]
    for source, target in zip(types * 2, types[1:] + types[:1] + types[-3:] + types[:-3]):
        x = np.array([0, 1.5, 100]).astype(source)
        yield g.Cast(x, to=code_of(target)), x.astype(target)
    yield g.CastLike(f64([1e10, 0.1]), f16([])), f16([np.inf, 0.1])


@case
def constants(g):
    x = reals(2, 0, 4)
    yield g.Constant(value=numpy_helper.from_array(f16([[1, 2]]))), f16([[1, 2]])
    yield g.Constant(value_floats=[1.5, 2.0]), f32([1.5, 2])
    yield g.Constant(value_int=-3), i64(-3)
    yield g.ConstantOfShape(i64([2, 3])), np.zeros((2, 3), f32)
    yield g.ConstantOfShape([], value=numpy_helper.from_array(np.array([True]))), np.array(True)
    yield g.Shape(x, start=-2), i64([0, 4])
    yield g.Size(reals(2, 3)), i64(6)
    for bounds in [i64([10, 3, -3]), np.int16([1, 1, 1]), i64([5, 0, 2]), f32([0, 1, 0.3])]:
        yield g.Range(*bounds), np.arange(*bounds, dtype=bounds.dtype)
    yield g.Range(f32(0), f32(0.3), f32(0.1)), f32([0, 0.1, 0.2])
    yield g.Range(i64(0), i64(10), i64(2**63 - 1)), i64([0])
    yield g.Range(i64(2**63 - 1), i64(-2**63), i64(-2**63)), i64([2**63 - 1, -1])
    yield from zip(g.Dropout(g.Identity(x), 0.5, outputs=2), [x, np.ones(x.shape, bool)])


@case
def shapes(g):
    x = reals(2, 3, 4)
    v = g.input(x)
    for wanted, shape in [([4, -1], (4, 6)), ([0, -1, 2], (2, 6, 2)), ([1, 24, 1], (1, 24, 1))]:
        yield g.Reshape(v, wanted), x.reshape(shape)
        yield g.Reshape(v, i64(wanted)), x.reshape(shape)
    yield g.Reshape(reals(0, 3), [3, 0], allowzero=1), np.zeros((3, 0), f32)
    yield g.Reshape(x[:0], [0, -1]), np.zeros((0, 12), f32)
    yield g.Reshape(x[:1, 0, :1], []), x[0, 0, 0]
    for axis in (0, -1, 3):
        yield g.Flatten(v, axis=axis), x.reshape(math.prod(x.shape[:axis]), -1)
    yield g.Squeeze(x[:1, :, :1], [-1]), x[:1, :, 0]
    yield g.Squeeze(i64([[[5], [6]]])), i64([5, 6])
    yield g.Unsqueeze(v, [-1, 1]), x[:, None, :, :, None]
    yield g.Transpose(v), x.T
    yield g.Transpose(v, perm=[1, 2, 0]), x.transpose(1, 2, 0)
    yield g.Expand(x[:, :1], i64([2, 1, 3, 1])), np.broadcast_to(x[:, :1], (2, 2, 3, 4))
    for counts in ([2, 1, 3], [1, 0, 1]):
        yield g.Tile(v, i64(counts)), np.tile(x, counts)


@case
def computed_shapes(g):
    x = reals(2, 3, 4)
    v = g.input(x)
    shape = g.Shape(v)
    batch = g.Unsqueeze(g.Gather(shape, 0), [0])
    rest = g.ReduceProd(g.Slice(shape, [1], [2**63 - 1]))
    yield g.Reshape(v, g.Concat(rest, batch, axis=0)), x.reshape(12, 2)
    axes = g.Range(1, g.Size(shape), 1)
    yield g.ReduceSum(v, axes, keepdims=0), x.sum((1, 2))
    ones = g.ConstantOfShape(g.Shape(shape), value=numpy_helper.from_array(i64([1])))
    wanted = g.Where(g.Equal([-1, 3, -1], g.Neg(ones)), ones, [-1, 3, -1])
    yield g.Expand(x[:, :1], wanted), np.broadcast_to(x[:, :1], x.shape)
    half = g.Cast(g.Mul(g.Cast(shape, to=code_of(f32)), 0.5), to=code_of(i64))
    yield g.Slice(v, [0, 0, 0], half), x[:1, :1, :2]
    count = g.ReduceSum(g.Cast(g.Greater(v, 0.0), to=code_of(i64)), keepdims=0)
    yield g.Range(0, count, 1), np.arange((x > 0).sum())


@case
def slices(g):
    x = reals(4, 5)
    v = g.input(x)
    for start, end, step in [(1, -1, 1), (-99, 99, 2), (-1, -2**63, -1), (9, 1, -3), (3, 1, 1),
                             (4, 0, -2**63)]:
        yield g.Slice(v, i64([start]), i64([end]), [-1], i64([step])), x[:, start:end:step]
    yield g.Slice(x[:0], [-1], [-9], None, [-1]), x[:0]
    yield g.Concat(v, x[:, :0], x[:, 1:], axis=-1), np.hstack([x, x[:, 1:]])
    yield g.Concat(*[v, g.Neg(v)] * 20, axis=0), np.vstack([x, -x] * 20)
    yield from zip(g.Split(v, outputs=2), np.split(x, 2))
    yield from zip(g.Split(v, axis=1, num_outputs=3, outputs=3), np.split(x, [2, 4], 1))
    yield from zip(g.Split(v, i64([0, 3, 1]), outputs=3), np.split(x, [0, 3]))
    for mode in ("edge", "reflect", "wrap"):
        yield g.Pad(v, i64([1, 6, 2, 0]), mode=mode), np.pad(x, [(1, 2), (6, 0)], mode)
    yield g.Pad(v, [-2, 1], f32(7), [-1]), np.pad(x[:, 2:], [(0, 0), (0, 1)], constant_values=7)
    yield g.Pad(x[:0] > 0, [1, 0, 0, 0]), np.zeros((1, 5), bool)
    yield g.Trilu(v), np.triu(x)
    yield g.Trilu(x[None], i64(-1), upper=0), np.tril(x, -1)[None]


@case
def gathers_and_scatters(g):
    x = reals(3, 4, 2)
    v = g.input(x)
    for picks in (whole(-4, 4, 2, 3, dtype=np.int32), i64(-1), i64([])):
        yield g.Gather(v, picks, axis=-2), np.take(x, picks, 1)
    picks = whole(-4, 4, 2, 5, 2)
    yield g.GatherElements(v, picks, axis=1), np.take_along_axis(x[:2], picks, 1)
    yield g.GatherND(v, i64([[2, -1], [0, 1]])), x[[2, 0], [-1, 1]]
    yield g.GatherND(v, i64([[3], [0], [1]]), batch_dims=1), x[range(3), [3, 0, 1]]
    for reduction, f in [("add", np.add), ("mul", np.multiply), ("max", np.maximum),
                         ("min", np.minimum)]:
        updates, expected = reals(3, 4, 2), x.copy()
        f.at(expected, [1, -2, 0], updates)
        yield g.ScatterND(v, i64([[1], [-2], [0]]), updates, reduction=reduction), expected
    picks, updates, expected = i64([[[0, -1]], [[2, 2]]]), f16(reals(2, 1, 2)), f16(x)
    np.put_along_axis(expected[:2], picks, updates, 1)
    yield g.ScatterElements(f16(x), picks, updates, axis=1), expected


@case
def reductions(g):
    x = abs(reals(3, 4, 2))
    v = g.input(x)
    for name, f in [
        ("Sum", np.sum), ("Mean", np.mean), ("Max", np.max), ("Min", np.min), ("Prod", np.prod),
        ("L1", np.sum), ("SumSquare", lambda x, **k: np.sum(x * x, **k)),
        ("L2", lambda x, **k: np.sqrt(np.sum(x * x, **k))),
        ("LogSum", lambda x, **k: np.log(np.sum(x, **k))),
        ("LogSumExp", lambda x, **k: np.log(np.sum(np.exp(x), **k))),
    ]:
        yield getattr(g, "Reduce" + name)(v, [-1, 0]), f(x, axis=(0, 2), keepdims=True)
    yield g.ReduceMean(v, axes=[1], keepdims=0), x.mean(1)
    yield g.ReduceSum(v, keepdims=0), x.sum()
    yield g.ReduceSumSquare(v, [], noop_with_empty_axes=1), x * x
    yield g.ReduceL1(f32(-2)), f32(2)
    yield g.ReduceMax(x[:0], [0], keepdims=0), np.full((4, 2), -np.inf, f32)
    yield g.ReduceMin(np.int8([])), np.int8([127])
    yield g.ReduceMax(x > 1.5, [1], keepdims=0), (x > 1.5).any(1)
    yield g.ReduceMean(np.int32([2**31 - 1, 2**31 - 3])), np.int32([2**31 - 2])
    yield g.ReduceSum(np.ones(6000, f16)), f16([6000])
    yield g.ReduceLogSumExp(f32([[1000, 1000], [-np.inf] * 2]), [1]), f32([[1000.693], [-np.inf]])


@case
def along_an_axis(g):
    x = f32(whole(0, 4, 3, 70))
    v = g.input(x)
    yield g.ArgMax(v, axis=-1, keepdims=0), x.argmax(1)
    yield g.ArgMin(f16(x), select_last_index=1), 2 - x[::-1].argmin(0)[None]
    yield g.Hardmax(v), np.eye(70, dtype=f32)[x.argmax(1)]
    yield g.CumSum(v, 0), x.cumsum(0)
    yield g.CumSum(i64(x), -1, exclusive=1, reverse=1), i64(x[:, ::-1].cumsum(1)[:, ::-1] - x)
    yield g.CumProd(v, 0, exclusive=1), np.vstack([x[:1] ** 0, x.cumprod(0)[:2]])
    for largest, axis, k in [(1, 1, 3), (0, 0, 2), (1, 0, 0)]:
        order = np.argsort(-x if largest else x, axis, kind="stable").take(range(k), axis)
        outputs = g.TopK(v, i64([k]), axis=axis, largest=largest, outputs=2)
        yield from zip(outputs, [np.take_along_axis(x, order, axis), order])
    yield g.Softmax(x + 1000), np.exp(x) / np.exp(x).sum(1, keepdims=True)
    yield g.LogSoftmax(v, axis=0), x - np.log(np.exp(x).sum(0))
    yield g.Softmax(x[:, :0]), x[:, :0]
    yield g.Hardmax(x[:, :0]), x[:, :0]


@case
def products(g):
    for left, right in [((3,), (3,)), ((2, 1, 5, 3), (4, 3, 2)), ((3,), (2, 3, 4)), ((2, 0), (0, 3))]:
        a, b = reals(*left), reals(*right)
        yield g.MatMul(a, b), a @ b
    a, b, c = whole(-9, 9, 20, 17), whole(-9, 9, 33, 20), whole(-9, 9, 17, 1)
    yield g.Gemm(f16(a), f16(b), f16(c), transA=1, transB=1, alpha=0.5, beta=2.0), f16(
        a.T @ b.T / 2 + 2 * c)
    yield g.Gemm(b, a), b @ a
    for equation, *shapes in [("bij, bjk -> bik", (2, 3, 4), (1, 4, 2)), ("...ii->...i", (2, 3, 3)),
                              ("jB,...j", (3, 2), (4, 1, 3)), ("i,ij,j->", (2,), (2, 3), (3,)),
                              ("...i,...i->...", (2, 1, 3), (4, 3)), ("->", ())]:
        operands = [reals(*shape, dtype=f64) for shape in shapes]
        yield g.Einsum(*operands, equation=equation), np.einsum(equation, *operands)


def windows(x, kernel, fill, pads, strides, dilations):
    """An array of (image, channel, window…, tap…)."""
    count = len(kernel)
    padded = np.pad(x, [(0, 0)] * 2 + list(zip(pads[:count], pads[count:])), constant_values=fill)
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilations)]
    every = np.lib.stride_tricks.sliding_window_view(padded, spans, range(2, x.ndim))
    return every[(..., *(slice(None, None, step) for step in [*strides, *dilations]))]


@case
def convolutions(g):
    x, w, bias = reals(2, 4, 7, 6), reals(6, 2, 3, 2), reals(6)
    how = dict(pads=[1, 0, 2, 1], strides=[2, 1], dilations=[1, 2])
    taps = windows(x, (3, 2), 0, **how)
    halves = [np.einsum("ncyxij,fcij->nfyx", *pair) for pair in zip(np.split(taps, 2, 1), np.split(w, 2))]
    yield g.Conv(x, w, bias, group=2, **how), np.concatenate(halves, 1) + bias[:, None, None]
    x, w = reals(1, 3, 9), reals(5, 3, 4)
    for mode, pads in [("SAME_UPPER", [1, 2]), ("SAME_LOWER", [2, 1]), ("VALID", [0, 0])]:
        taps = windows(x, [4], 0, pads, [2], [1])
        yield g.Conv(x, w, auto_pad=mode, strides=[2]), np.einsum("ncxi,fci->nfx", taps, w)
    x, w = reals(1, 1, 3, 4, 3), reals(2, 1, 2, 2, 3)
    taps = windows(x, (2, 2, 3), 0, [0] * 6, [1] * 3, [1] * 3)
    yield g.Conv(x, w, kernel_shape=[2, 2, 3]), np.einsum("nczyxijk,fcijk->nfzyx", taps, w)


@case
def pools(g):
    x = reals(2, 2, 6, 7)
    v = g.input(x)
    how = dict(pads=[1, 1, 0, 1], strides=[2, 2], dilations=[1, 2])
    taps = lambda x, fill: windows(x, (3, 2), fill, **how)
    pool = lambda name, **more: getattr(g, name)(v, kernel_shape=[3, 2], **how, **more)
    yield pool("AveragePool"), np.nanmean(taps(x, np.nan), (4, 5))
    yield pool("AveragePool", count_include_pad=1), taps(x, 0).mean((4, 5))
    yield pool("LpPool", p=3), np.cbrt((abs(taps(x, 0)) ** 3).sum((4, 5)))
    peaks = taps(x, -np.inf).max((4, 5))
    for order, laid_out in enumerate([x, x.swapaxes(2, 3)]):
        places = np.argmax(peaks[..., None] == laid_out.ravel(), -1)
        yield from zip(pool("MaxPool", storage_order=order, outputs=2), [peaks, places])
    zeros = g.MaxPool(np.zeros((1, 1, 2), np.uint8), kernel_shape=[2], pads=[1, 1], outputs=2)
    yield from zip(zeros, [np.zeros((1, 1, 3), np.uint8), i64([[[0, 0, 1]]])])
    row = f32([[[1, 2, 3, 4, 8]]])
    yield g.AveragePool(row, kernel_shape=[2], strides=[2], ceil_mode=1, count_include_pad=1), f32(
        [[[1.5, 3.5, 8]]])
    yield g.MaxPool(row, kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1), f32([[[1, 3, 8]]])
    yield g.GlobalAveragePool(v), x.mean((2, 3), keepdims=True)
    yield g.GlobalMaxPool(v), x.max((2, 3), keepdims=True)
    yield g.GlobalLpPool(v), np.sqrt((x * x).sum((2, 3), keepdims=True))


@case
def normalisations(g):
    def standard(x, axes):
        return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)

    x, (scale, bias, mean), variance = reals(2, 4, 3), reals(3, 4), abs(reals(4))
    v = g.input(x)
    affine = lambda y: y * scale[:, None] + bias[:, None]
    yield g.BatchNormalization(v, scale, bias, f64(mean), f64(variance), epsilon=0.5), affine(
        (x - mean[:, None]) / np.sqrt(variance[:, None] + 0.5))
    trained = g.BatchNormalization(v, scale, bias, mean, variance, training_mode=1, outputs=3)
    yield from zip(trained, [affine(standard(x, (0, 2))), 0.9 * mean + 0.1 * x.mean((0, 2)),
                             0.9 * variance + 0.1 * x.var((0, 2))])
    yield g.BatchNormalization(mean, *f32([[2], [1], [0.5], [4]]), epsilon=0.0), mean + 0.5
    yield g.InstanceNormalization(v, scale, bias), affine(standard(x, 2))
    yield g.GroupNormalization(v, scale, bias, num_groups=2), affine(
        standard(x.reshape(2, 2, 6), 2).reshape(x.shape))
    layer = g.LayerNormalization(v, scale[:, None], bias[:, None], axis=1, outputs=3)
    yield from zip(layer, [affine(standard(x, (1, 2))), x.mean((1, 2), keepdims=True),
                           (x.var((1, 2), keepdims=True) + 1e-5) ** -0.5])
    yield g.LayerNormalization(f32([4095, 4097]), f32([1, 1])), f32([-1, 1])
    yield g.RMSNormalization(v, scale[:3]), x / np.sqrt((x * x).mean(2, keepdims=True)) * scale[:3]


@case
def branches(g):
    x = reals(2, 3)
    v = g.input(x)
    for first, second in itertools.product([True, False], repeat=2):
        test = lambda g, holds: g.Less(g.ReduceMax(v), 9.0 if holds else -9.0)
        inner = lambda g: g.If(test(g, second), then_branch=g.arm(lambda g: g.Neg(v)),
                               else_branch=g.arm(lambda g: g.Concat(v, v, axis=0)))
        outer = g.If(test(g, first), then_branch=g.arm(inner), else_branch=g.arm(lambda g: v))
        yield outer, (-x if second else np.vstack([x, x])) if first else x
    outside = g.arm(lambda g: g.Gather(v, [7]))
    yield g.If(test(g, True), then_branch=g.arm(lambda g: g.Abs(v)), else_branch=outside), abs(x)
    misshapen = g.arm(lambda g: g.Reshape(v, [5, 5]))
    yield g.If(test(g, False), then_branch=misshapen, else_branch=g.arm(lambda g: g.Neg(v))), -x
    is_matrix = g.Equal(g.Size(g.Shape(v)), 2)
    yield g.If(is_matrix, then_branch=g.arm(lambda g: g.Reshape(v, [-1])), else_branch=outside), x.ravel()

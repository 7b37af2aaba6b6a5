"""Writes the models that library.cpp loads, into the working folder."""

from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

from build_models import Graph, model_of, port, reals

node = helper.make_node


def save(name, model):
    Path(f"{name}.onnx").write_bytes(model.SerializeToString())


def weight(name, values, dtype=np.float32):
    return numpy_helper.from_array(np.array(values, dtype), name)


save("dense", model_of(
    [node("Constant", [], ["b"], value_floats=[1.0, -2.0]),
     node("Gemm", ["x", "w", "b"], ["sums"], "layer"), node("Relu", ["sums"], ["y"], "kink{s}")],
    [port("x", ["batch", 3])], [port("y", ["batch", 2])],
    [weight("w", [[1, 0], [2, -1], [0, 3]])]))

save("pair", model_of(
    [node("Add", ["a", "b"], ["sum"]), node("Gather", ["sum", "picks"], ["picked"], "lookup"),
     node("ReduceSum", ["a"], ["total"], keepdims=0)],
    [port("a", ["n", 2]), port("b", ["n", None]), port("picks", None, np.int64)],
    [port("picked", None), port("total", [])]))

save("custom", model_of(
    [node("Scale", ["x"], ["a"], "first", domain="my", by=3.0), node("Twin", ["a"], ["b", "c"]),
     node("Sub", ["b", "c"], ["y"])], [port("x", ["n"])], [port("y", ["n"])]))

save("axes", model_of([node("Unsqueeze", ["x", "axes"], ["y"], "widen")],
                      [port("x", ["n"]), port("axes", [1], np.int64)], [port("y", None)]))


def differentiable(name, shape, build):
    """From a vector of doubles to another, by way of that shape."""
    g = Graph()
    x = g.Reshape(g.input(np.zeros(1)), shape)
    flat = [g.Reshape(y, [-1]) for y in build(g, x, lambda *s: g.weight(reals(*s, dtype=np.float64)))]
    save(name, g.model(g.Concat(*flat, axis=0), symbolic=True))


def vision(g, x, w):
    y = g.Conv(x, w(4, 1, 3, 3), w(4), group=2, pads=[1] * 4, strides=[2, 1])
    y = g.Softplus(g.BatchNormalization(y, w(4), w(4), w(4), g.Abs(w(4))))
    yield g.MaxPool(y, kernel_shape=[2, 2], pads=[0, 1, 1, 0], strides=[2, 2])
    yield g.AveragePool(g.Pad(x, [0, 0, 1, 0] * 2, mode="reflect"), kernel_shape=[3, 2], pads=[1] * 4)


def attention(g, x, w):
    queries, keys = g.Split(g.MatMul(g.LayerNormalization(x, w(4), w(4)), w(4, 4)), axis=2, outputs=2)
    weights = g.Softmax(g.MatMul(queries, g.Transpose(keys, perm=[0, 2, 1])))
    yield g.Gelu(g.Einsum(weights, x, equation="bij,bjk"))
    yield g.ScatterND(g.CumSum(x, 1), [[0, 1]], g.Gather(g.ReduceLogSumExp(x, [0], keepdims=0), [2]))
    yield g.If(g.Less(g.ReduceMin(x), g.ReduceMax(x)), then_branch=g.arm(lambda g: g.Sigmoid(x)),
               else_branch=g.arm(lambda g: x))


differentiable("vision", [-1, 2, 4, 3], vision)
differentiable("attention", [-1, 3, 4], attention)

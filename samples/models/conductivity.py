"""Usage: conductivity.py FILE

Makes conductivity.onnx for the sample heat_onnx. It fits a small network to a made-up law, by
Levenberg and Marquardt's method, and writes it as an exporter would. It needs NumPy and onnx.
"""

import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper

SHAPES = {"w1": (4, 2), "b1": (4,), "w2": (1, 4), "b2": (1,)}


def law(temperature, porosity):
    """Heat passes more easily where it is hot, and less so through pores."""
    return (0.5 + 0.4 * temperature**2) * (1 - 0.85 * porosity)


def unpack(numbers):
    parts = np.split(numbers, np.cumsum([np.prod(shape) for shape in SHAPES.values()])[:-1])
    return {name: part.reshape(shape) for (name, shape), part in zip(SHAPES.items(), parts)}


def network(x, w1, b1, w2, b2):
    return 1 / (1 + np.exp(-(np.tanh(x @ w1.T + b1) @ w2.T + b2)))


def fit():
    x = np.mgrid[0:1:21j, 0:1:21j].reshape(2, -1).T
    wanted = law(*x.T)
    errors = lambda numbers: network(x, **unpack(numbers))[:, 0] / wanted - 1
    numbers = np.random.default_rng(1).normal(0, 0.5, sum(map(np.prod, SHAPES.values())))
    steps = 1e-6 * np.eye(len(numbers))
    for damping in np.geomspace(10, 1e-2, 500):
        slopes = np.array([errors(numbers + step) - errors(numbers) for step in steps]) / 1e-6
        normal = slopes @ slopes.T + damping * np.eye(len(numbers))
        numbers -= np.linalg.solve(normal, slopes @ errors(numbers))
    print(f"The greatest relative error is {abs(errors(numbers)).max():.2g}")
    return unpack(numbers)


nodes = [
    helper.make_node("Gemm", ["state", "w1", "b1"], ["sums"], "hidden", transB=1),
    helper.make_node("Tanh", ["sums"], ["features"], "squash"),
    helper.make_node("Gemm", ["features", "w2", "b2"], ["logit"], "output", transB=1),
    helper.make_node("Sigmoid", ["logit"], ["conductivity"], "bound"),
]
graph = helper.make_graph(
    nodes, "conductivity",
    [helper.make_tensor_value_info("state", onnx.TensorProto.FLOAT, ["points", 2])],
    [helper.make_tensor_value_info("conductivity", onnx.TensorProto.FLOAT, ["points", 1])],
    [numpy_helper.from_array(value.astype(np.float32), name) for name, value in fit().items()])
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), sys.argv[1])

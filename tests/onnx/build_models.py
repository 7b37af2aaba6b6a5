"""Builds small ONNX models, and folders of cases for `weft-onnx check`."""

import itertools

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT = onnx.TensorProto.FLOAT
_random = np.random.default_rng(7)


def reals(*shape, dtype=np.float32):
    return _random.uniform(-2, 2, shape).astype(dtype)


def whole(low, high, *shape, dtype=np.int64):
    return _random.integers(low, high, shape).astype(dtype)


def code_of(dtype):
    return numpy_helper.from_array(np.zeros(0, dtype)).data_type


def port(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(name, code_of(dtype), shape)


def model_of(nodes, inputs, outputs, weights=(), opset=21):
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


class Graph:
    """`g.Add(a, b)` adds a node and returns its output's name. An operand is such a name, None to
    leave it out, an array for an input, or a list or a number for a constant of the model."""

    def __init__(self, outer=None):
        self.nodes, self.weights = [], []
        self.inputs = outer.inputs if outer else {}
        self.numbers = outer.numbers if outer else itertools.count()

    def fresh(self):
        return f"v{next(self.numbers)}"

    def input(self, array):
        name = self.fresh()
        self.inputs[name] = np.asarray(array)
        return name

    def weight(self, array):
        self.weights.append(numpy_helper.from_array(np.asarray(array), self.fresh()))
        return self.weights[-1].name

    def operand(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, (np.ndarray, np.generic)):
            return self.input(value)
        return self.weight(np.array(value, np.float32 if isinstance(value, float) else np.int64))

    def __getattr__(self, operator):
        def add(*operands, outputs=1, **attributes):
            names = [self.fresh() for _ in range(outputs)]
            self.nodes.append(helper.make_node(operator, list(map(self.operand, operands)), names,
                                               **attributes))
            return names[0] if outputs == 1 else names

        return add

    def arm(self, build):
        inner = Graph(self)
        result = build(inner)
        return helper.make_graph(inner.nodes, "arm", [], [onnx.ValueInfoProto(name=result)],
                                 inner.weights)

    def model(self, outputs, symbolic=False):
        """If `symbolic`, each extent of a floating input is free, and has a name of its own."""
        inputs = [port(name, [f"{name}_{axis}" if symbolic and x.dtype.kind == "f" else extent
                              for axis, extent in enumerate(x.shape)], x.dtype)
                  for name, x in self.inputs.items()]
        names = [outputs] if isinstance(outputs, str) else outputs
        return model_of(self.nodes, inputs, [onnx.ValueInfoProto(name=n) for n in names], self.weights)


def write_case(folder, model, inputs, outputs):
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    for role, arrays in (("input", inputs), ("output", outputs)):
        for k, array in enumerate(arrays):
            tensor = numpy_helper.from_array(np.asarray(array))
            (data / f"{role}_{k}.pb").write_bytes(tensor.SerializeToString())

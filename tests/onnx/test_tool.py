"""weft-onnx's commands, and what it says of bad files. WEFT_ONNX_TOOL names the program."""

import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from build_models import FLOAT, Graph, model_of, port, reals, write_case

node = helper.make_node
X = reals(2, 3)


def adding(weight):
    return model_of([node("Add", ["x", "w"], ["y"], "shift")], [port("x", ["n", 3])],
                    [port("y", ["n", 3])], [weight])


def chain(*nodes, **more):
    return model_of(nodes, [port("x", ["n", 3])], [onnx.ValueInfoProto(name="y")], **more)


def external(dims=(3,), name="w", **entries):
    tensor = onnx.TensorProto(name=name, dims=dims, data_type=FLOAT, data_location=1)
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


class Tool(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name) / "model"
        self.folder.mkdir()
        np.save(self.folder / "x.npy", X)

    def tool(self, *arguments, status=0):
        def small_stack():
            resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))

        done = subprocess.run([os.environ["WEFT_ONNX_TOOL"], *arguments], cwd=self.folder, text=True,
                              capture_output=True, timeout=120, preexec_fn=small_stack)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def save(self, model):
        (self.folder / "m.onnx").write_bytes(model if type(model) is bytes else model.SerializeToString())
        return "m.onnx"

    def result(self, model, backend="interpreter"):
        self.tool("run", self.save(model), "x.npy", "--backend", backend)
        return np.load(self.folder / "y.npy")

    def refuses(self, model, *fragments, inputs=("x.npy",)):
        message = self.tool("run", self.save(model), *inputs, status=1)
        for fragment in fragments:
            self.assertIn(fragment, message)

    def test_run_takes_both_formats_and_keeps_outputs_in_their_folder(self):
        names = ["../y", "..:y"]
        model = model_of([node("ReduceSum", ["x", "axes"], names[:1]), node("Neg", ["x"], names[1:])],
                         [port("x", ["n", 3]), port("axes", [1], np.int64)],
                         [onnx.ValueInfoProto(name=name) for name in names])
        (self.folder / "axes.pb").write_bytes(helper.make_tensor("", 7, [1], [-1]).SerializeToString())
        self.tool("run", self.save(model), "x.npy", "axes.pb", "-o", "out/put")
        first, second = sorted((self.folder / "out/put").iterdir())
        np.testing.assert_allclose(np.load(first), X.sum(1, keepdims=True), 1e-6)
        np.testing.assert_array_equal(np.load(second), -X)
        self.assertIn('ReduceSum giving "../y": the values of its input "axes" must be known',
                      self.tool("explain", "m.onnx", status=1))

    def test_weights_may_be_lists_of_numbers(self):
        for dtype in (bool, np.int8, np.uint16, np.uint32, np.int64, np.float16, np.float64):
            values = np.array([0, -1, 5]).astype(dtype)
            weight = helper.make_tensor("y", numpy_helper.from_array(values).data_type, [3], values)
            np.testing.assert_array_equal(self.result(chain(weights=[weight])), values)

    def test_inputs_must_fit(self):
        model = adding(numpy_helper.from_array(X[0], "w"))
        self.refuses(model, "takes [x: float32 (n, 3)]", "given is 0", inputs=())
        for wrong, text in [(X.T, "float32 (3, 2)"), (np.float64(X), "float64"), (X[0], "(3)")]:
            np.save(self.folder / "wrong.npy", wrong)
            self.refuses(model, "takes x: float32 (n, 3)", text, inputs=["wrong.npy"])
        self.assertIn("No such file", self.tool("run", "absent.onnx", status=1))
        self.assertIn("not a regular file", self.tool("run", ".", status=1))
        self.tool("run", status=2)

    def test_explain_keeps_names_as_text(self):
        model = chain(node("Exp", ["x"], ["e"], 'a"];\\N&lt;{s}\n\x1bé'), node("Neg", ["e"], ["y"], "b"))
        label = r'Exp \"a\"];\\N&amp;lt;{s}\\x0a\\x1bé\"'
        for backend in ("interpreter", "cpu"):
            plan = self.tool("explain", self.save(model), "--size", "n=5", "-o", "m.dot", "--backend", backend)
            self.assertIn(label, (self.folder / "m.dot").read_text())
        self.assertIn('kernel 0: map for Neg "b", over (15)\n  fuses   Exp "a', plan)
        self.assertIn('no input has an extent "m"', self.tool("explain", "m.onnx", "--size", "m=5", status=1))
        self.assertIn(f"over ({3 << 40})", self.tool("explain", "m.onnx", "--size", f"n={1 << 40}"))
        self.assertIn("cannot write", self.tool("explain", "m.onnx", "-o", "no/m.dot", status=1))

    def test_check_finds_each_kind_of_difference(self):
        model = chain(node("Neg", ["x"], ["y"]))
        wrong = {"value": [-1.01 * X], "nan": [X * np.nan], "type": [np.float64(-X)],
                 "shape": [-X.ravel()], "count": []}
        for name, outputs in {"right": [-X], **wrong}.items():
            write_case(self.folder / "cases" / name, model, [X], outputs)
        self.assertEqual(self.tool("check", "cases/right"), "1 passed, 0 failed\n")
        report = self.tool("check", "cases", "absent", status=1)
        self.assertTrue(report.endswith("\n1 passed, 6 failed\n"), report)
        self.tool("check", "cases/value", "--rtol", "0.02")

    def test_truncated_files(self):
        data = adding(numpy_helper.from_array(X[0], "w")).SerializeToString()
        for length in range(len(data)):
            case = self.folder / "cases" / str(length)
            case.mkdir(parents=True)
            (case / "model.onnx").write_bytes(data[:length])
        report = self.tool("check", "cases", status=1)
        self.assertEqual(report.count("truncated"), len(data), report)
        self.assertIn('after Add "shift"', report)
        self.assertIn('after the weight "w"', report)

    def test_tensors_must_match_their_shapes(self):
        for fields, text in [(dict(dims=[2**40], raw_data=b"1234"), "but it has 4"),
                             (dict(dims=[3], float_data=[1, 2]), "needs 3 elements"),
                             (dict(dims=[2**62, 4]), "impossible"), (dict(dims=[-3]), "impossible"),
                             (dict(dims=[1] * 9, float_data=[1]), "the limit is 8")]:
            weight = onnx.TensorProto(name="w", data_type=FLOAT, **fields)
            self.refuses(adding(weight), 'weight "w" of Add "shift"', text)
        self.refuses(adding(numpy_helper.from_array(reals(4), "w")), 'Add "shift": shapes (2, 3) and (4)')
        self.refuses(adding(numpy_helper.from_array(reals(1, 1, 3), "w")), 'Add "shift"', "declares y")
        self.refuses(adding(onnx.TensorProto(name="w", data_type=16)), "bfloat16")

    def test_graphs_must_be_sound(self):
        first, second = node("Neg", ["x"], ["a"], "first"), node("Abs", ["a"], ["y"], "second")
        np.testing.assert_array_equal(self.result(chain(second, first)), abs(X))
        self.refuses(chain(node("Add", ["x", "y"], ["a"], "first"), second), '"second"', "cycle")
        self.refuses(chain(second), 'Abs "second"', '"a", which nothing defines')
        self.refuses(chain(first, first, second), 'Neg "first"', "defined twice")
        self.refuses(chain(first, second, opset=12), "operator set is 12")
        self.refuses(chain(node("Foo", ["x"], ["a"], "f"), node("Neg", ["a"], ["y"], domain="my")),
                     'Foo (first in Foo "f"), my.Neg')

    def test_missing_operators_come_before_other_lacks(self):
        model = chain(node("ZipMap", ["x"], ["y"], domain="ai.onnx.ml"), opset=9)
        model.graph.output[0].type.sequence_type.SetInParent()
        self.refuses(model, "lacks these operators: ai.onnx.ml.ZipMap")
        model = chain(node("Neg", ["x"], ["y"]))
        model.opset_import[0].domain = "other"
        self.refuses(model, "names no operator set")

    def test_a_small_file_cannot_fill_the_memory(self):
        def field(number, data):
            length = bytes(len(data) >> shift & 127 | 128 for shift in (0, 7, 14, 21)) + b"\0"
            return bytes([number << 3 | 2]) + length + data

        empty_attributes = b"\x2a\0" * 2_500_000
        self.refuses(field(7, field(1, empty_attributes)), "too many parts for its size")

    def test_nodes_must_be_sound(self):
        for build, text in [
            (lambda g, x: g.Add(x), "lacks input 1"),
            (lambda g, x: g.Neg(x, x), "one too many"),
            (lambda g, x: g.Neg(x, outputs=2)[0], "one too many"),
            (lambda g, x: g.Add(x, [1]), "holds int64"),
            (lambda g, x: g.Not(x), "must not hold float32"),
            (lambda g, x: g.Neg(x, tint=1), 'attribute "tint"'),
            (lambda g, x: g.Softmax(x, axis=1.0), "a float, where it should be an integer"),
            (lambda g, x: g.Softmax(x, axis=2), "no axis 2"),
            (lambda g, x: g.Transpose(x, perm=[0, 0]), "twice"),
            (lambda g, x: g.Reshape(x, [4, -1]), "cannot become (4, -1)"),
            (lambda g, x: g.Expand(x, [2**62, 2, 3]), "too large"),
            (lambda g, x: g.Unsqueeze(x, list(range(7))), "the limit is 8"),
            (lambda g, x: g.Slice(x, [0], [1], [0], [0]), "step is zero"),
            (lambda g, x: g.TopK(x, [4]), "has no (4) elements"),
            (lambda g, x: g.Einsum(x, equation="ij->k"), "in no operand"),
            (lambda g, x: g.MaxPool(g.Unsqueeze(x, [0]), kernel_shape=[2], strides=[0]), "strides"),
            (lambda g, x: g.Dropout(x, 0.5, g.weight(True)), "training mode"),
            (lambda g, x: g.GroupNormalization(x, *[g.weight(X[0, :1])] * 2, num_groups=1), "set 21"),
            (lambda g, x: g.If(g.Less(g.ReduceMax(x), 9.0), else_branch=g.arm(lambda g: x),
                               then_branch=g.arm(lambda g: g.Reshape(x, [5], name="{s}"))),
             'Reshape "{s}": shape (2, 3) cannot become (5)'),
            (lambda g, x: g.Gather(x, [2]), "index (2, "),
            (lambda g, x: g.Gather(x, [-3]), "index (-3, "),
            (lambda g, x: g.ScatterND(x, [[0], [-3]], x), "target (-3, "),
        ]:
            with self.subTest(text):
                g = Graph()
                model = g.model(build(g, g.input(X)))
                self.refuses(model, f"{g.nodes[-1].op_type} giving", text)

    def test_ranks_are_checked_though_extents_are_symbolic(self):
        g = Graph()
        model = g.model(g.PRelu(X[0], X), symbolic=True)
        write_case(self.folder / "case", model, g.inputs.values(), [X])
        self.assertIn("shape (?, ?) does not broadcast to (?)", self.tool("check", "--symbolic", "case", status=1))

    def test_external_data(self):
        (self.folder / "sub").mkdir()
        for place in ("sub/w.bin", "../w.bin"):
            (self.folder / place).write_bytes(b"skip" + X[0].tobytes())
        (self.folder / "link").symlink_to("../w.bin")
        inside = dict(location="sub/w.bin", offset=4)
        np.testing.assert_array_equal(self.result(adding(external(**inside))), X + X[0])
        for location in ("../w.bin", "sub/../../w.bin", "../absent", "link", self.folder / "sub/w.bin"):
            self.refuses(adding(external(location=location)), 'Add "shift"', "outside the model's folder")
        for weight, text in [(external([2**40], **inside), "too few"),
                             (external(**inside, length=8), "its length is 8"),
                             (external(location="sub/w.bin", offset=-4), "not a count"),
                             (external(location="sub"), "not a regular file"),
                             (external(location="absent"), "No such file")]:
            self.refuses(adding(weight), 'Add "shift"', text)
        copies = [external(name=f"w{k}", **inside) for k in range(9)]
        self.refuses(chain(node("Neg", ["x"], ["y"]), weights=copies), "4 times its size")

    def test_a_git_lfs_pointer_is_named(self):
        pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12\n"
        (self.folder / "w.bin").write_bytes(pointer)
        self.refuses(adding(external(location="w.bin")), 'Add "shift"', "git lfs pull")
        self.refuses(pointer, "git lfs pull")

    def test_nesting_has_a_limit(self):
        def nested(depth):
            def branch(g, left):
                if left == 0:
                    return g.Neg(x)
                return g.If(g.weight(True), then_branch=g.arm(lambda g: branch(g, left - 1)),
                            else_branch=g.arm(lambda g: x))

            g = Graph()
            x = g.input(X)
            g.nodes.append(node("Identity", [branch(g, depth)], ["y"]))
            return g.model("y")

        np.testing.assert_array_equal(self.result(nested(16)), -X)
        self.refuses(nested(17), "If giving", "more than 16 deep")

    def test_a_long_graph_needs_no_deep_stack(self):
        names = ["x", *map(str, range(20_000)), "y"]
        nodes = [node("Neg", [source], [target]) for source, target in zip(names, names[1:])]
        np.testing.assert_array_equal(self.result(chain(*reversed(nodes)), "cpu"), -X)


if __name__ == "__main__":
    unittest.main()

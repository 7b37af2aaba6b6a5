"""Usage: test_operators.py TOOL BACKEND PAGE

Checks the operators against NumPy: with the inputs at hand, and again with every extent of the
floating ones symbolic. The cases must use just the operators that the manual's PAGE lists.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from build_models import Graph, write_case
from operator_cases import CASES


def main(tool, backend, page, folder):
    used = set()
    for build in CASES:
        g = Graph()
        names, expected = zip(*build(g))
        used |= {node.op_type for node in g.nodes}
        write_case(folder / build.__name__, g.model(names, symbolic=True), g.inputs.values(), expected)
    table = Path(page).read_text().partition("## Operators")[2].partition("\n\n-")[0]
    if unmatched := used ^ set(re.findall(r"`([A-Z]\w+)`", table)):
        return f"either untested or not in the manual: {sorted(unmatched)}"

    for options in ([], ["--symbolic"]):
        done = subprocess.run([tool, "check", "--backend", backend, "--atol", "1e-5", *options, folder],
                              capture_output=True, text=True)
        print(*options, done.stdout, done.stderr)
        if backend == "ptx" and done.stderr.startswith("weft-onnx: ptx: "):
            return 77
        if done.returncode != 0 or not done.stdout.endswith(f"{len(CASES)} passed, 0 failed\n"):
            return 1
    return 0


if __name__ == "__main__":
    np.seterr(all="ignore")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(*sys.argv[1:], Path(scratch)))

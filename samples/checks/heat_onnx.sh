# shellcheck shell=bash
# shellcheck disable=SC2154

# The temperature at the probe on that many cells a side, by NumPy from the model's weights.
probe_by_numpy() {
  python - "$1" "$(dirname "$program")/conductivity.onnx" <<'END'
import sys, numpy as np, onnx.numpy_helper
n = int(sys.argv[1])
w1, b1, w2, b2 = map(onnx.numpy_helper.to_array, onnx.load(sys.argv[2]).graph.initializer)
y, x = (np.mgrid[:n, :n] + 0.5) / n
spot = lambda a, b, width: np.exp(-(((x - a)**2 + (y - b)**2) / width**2)**2)
u, probe = spot(0.2, 0.5, 0.17), spot(0.8, 0.5, 0.08)
pores = 0.1 + 0.8 * (spot(0.5, 0.4, 0.12) + spot(0.55, 0.8, 0.09))
def gain(u, pores):
    state = np.stack([u[1:] + u[:-1], pores[1:] + pores[:-1]], -1) / 2
    conductivity = 1 / (1 + np.exp(-np.tanh(state @ w1.T + b1) @ w2[0] - b2))
    return np.diff(conductivity * np.diff(u, axis=0), axis=0, prepend=0, append=0)
for _ in range(n * n // 4):
    u = u + (gain(u, pores) + gain(u.T, pores.T).T) / 4
print((u * probe).sum() / probe.sum())
END
}

check_heat_onnx() {
  local found size=12
  [[ $backend == interpreter ]] || size=32

  succeeds --size $size --explain --picture plate.png
  prints 'heat is conserved, and the slopes agree'
  prints 'Tanh "squash"'
  [[ $backend == interpreter ]] || prints $'Kernels in a step: 2\n'
  found=$(sed -n 's/^Temperature at the probe: //p' <<<"$output")
  python -c "assert abs($found / $(probe_by_numpy $size) - 1) < 1e-3" || fail "NumPy's temperature"
  shows plate.png "p.shape == ($size, 3 * $size, 3)"
  # A pore between the spot and the probe cools the probe, which is drawn in blue.
  shows plate.png "np.diff(p[$size // 2, 5 * $size // 2, ::2]) > 50"

  fails --model missing.onnx
  prints '"missing.onnx": No such file or directory'
}

# shellcheck shell=bash
# shellcheck disable=SC2154

# How far the printed variance is from that of the grid's exact solution, which has no time steps.
variance_error() {
  python -c 'import sys, numpy as np, PIL.Image
p = np.array(PIL.Image.open("adi.png"))
n, time, found = len(p), float(sys.argv[1]), float(sys.argv[2])
rates, modes = np.linalg.eigh((np.eye(n, k=-1) - 2 * np.eye(n) + np.eye(n, k=1)) * (n + 1) ** 2)
spread = modes * np.exp(rates * time) @ modes.T
print(abs(found - (spread @ (p[:, :n, 0] / 255) @ spread).var()))' \
    "$1" "$(sed -n 's/^Variance: //p' <<<"$output")"
}

check_adi() {
  local same='a plain loop agrees' coarse fine
  succeeds --check --size 27 --time 0.002 --steps 8 --picture adi.png
  prints "$same"
  shows adi.png 'p.shape == (27, 54, 3) and p[13, 13].min() == 255 and not p[0, 0].any()'
  shows adi.png 'p[13, 40, 0] > p[13, 40, 2] and p[0, 27, 0] > 0'
  coarse=$(variance_error 0.002)
  succeeds --size 27 --time 0.002 --steps 16
  fine=$(variance_error 0.002)
  python -c "assert 3.5 < $coarse / $fine < 4.5" ||
    fail "a quarter of the error $coarse at half the time step"

  if [[ $backend != interpreter ]]; then
    # Each step is 1,000 times as long as an explicit one could be.
    succeeds --check --size 499 --time 0.005 --steps 5
    prints "$same"
  fi

  succeeds --check --size 1 --steps 1
  prints "$same"
  fails --steps 0
  prints '--steps'
  fails --size 3 --picture missing/adi.png
  prints 'cannot write "missing/adi.png": No such file or directory'
}

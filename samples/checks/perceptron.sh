# shellcheck shell=bash
# shellcheck disable=SC2154

scores_at_least() {
  python -c "assert $(sed -n 's/^Right on the test images: \(.*\)%/\1/p' <<<"$output") >= $1" || fail "$1% or more"
}

check_perceptron() {
  python - <<'PYTHON'
import gzip, struct
from pathlib import Path
import numpy as np

# Under the noise, an image has one bright row, which is its label.
labels = np.arange(60, dtype=np.uint8) % 3
images = np.random.default_rng(1).integers(0, 40, (60, 3, 2), np.uint8)
images[np.arange(60), labels] += 200
for folder, given in {"rows": labels, "few": labels[1:], "high": labels + 8}.items():
    Path(folder).mkdir()
    for part in "train", "t10k":
        for name, a in {"images-idx3": images, "labels-idx1": given}.items():
            header = struct.pack(f">4B{a.ndim}I", 0, 0, 8, a.ndim, *a.shape)
            Path(folder, f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(header + a.tobytes()))
PYTHON

  succeeds --data rows --units 8 --steps 40 --picture weights.png
  scores_at_least 100
  shows weights.png 'p.shape == (24, 32) and (p[6:] == 255).all() and p[:6].std() > 10'
  if [[ $backend != interpreter && -d /usr/share/datasets/fashion-mnist ]]; then
    succeeds
    scores_at_least 87
  fi
  fails --data missing
  prints 'apt-get install dataset-fashion-mnist'
  fails --data few
  prints 'does not have one label for each image'
  fails --data high
  prints 'has a label above 9'
}

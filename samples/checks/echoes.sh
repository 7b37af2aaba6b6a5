# shellcheck shell=bash
# shellcheck disable=SC2154

# Whether a Python expression holds of the shares of the `misfit` and of the `error` that are left.
leaves() {
  python -c "misfit, error = $(sed -n 's/^[A-Za-z]* left: //p' <<<"$output" | paste -sd,); assert $1" || fail "$1"
}

check_echoes() {
  succeeds --size 10 --steps 50 --rounds 6 --picture speed.png
  leaves 'misfit < 0.9'
  shows speed.png 'p.shape == (30, 60, 3)'
  if [[ $backend != interpreter ]]; then
    succeeds
    leaves 'misfit < 0.01 and error < 0.25'
  fi
  fails --size 7
  prints '--size'
}

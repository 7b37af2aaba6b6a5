# shellcheck shell=bash
# shellcheck disable=SC2154

check_echoes() {
  succeeds --size 10 --steps 50 --rounds 6 --picture speed.png
  leaves 'misfit, error' 'misfit < 0.9'
  shows speed.png 'p.shape == (30, 60, 3)'
  if [[ $backend != interpreter ]]; then
    succeeds
    leaves 'misfit, error' 'misfit < 0.01 and error < 0.25'
  fi
  fails --size 7
  prints '--size'
}

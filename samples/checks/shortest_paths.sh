# shellcheck shell=bash
# shellcheck disable=SC2154

check_shortest_paths() {
  local same='a plain loop agrees'
  succeeds --check --side 6 --picture towns.png
  prints "$same"
  shows towns.png 'p.shape == (48, 48, 3) and tuple(p[24, 24]) == (255, 255, 51) and p[..., 0].min() == 0'
  if [[ $backend != interpreter ]]; then
    succeeds --check --side 21
    prints "$same"
  fi
  succeeds --check --side 1
  prints 'Longest path: 0'
  fails --side 0
  prints '--side'
}

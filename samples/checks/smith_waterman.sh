# shellcheck shell=bash
# shellcheck disable=SC2154

scores() { grep score: <<<"$output"; }

check_smith_waterman() {
  local same='a plain loop gives the same scores' first
  succeeds --check --pairs 5 --length 32 --picture table.png
  prints "$same"
  prints '5 pairs of 32 and 48 bases'
  # The best alignment ends near where the second half was planted: row 31, column 41.
  shows table.png 'p.shape == (32, 48, 3) and p[28:, 38:45, 0].min() == 5 and p.max() == 255'
  first=$(scores)
  succeeds --pairs 5 --length 32 --seed 0
  prints "$first"
  succeeds --pairs 5 --length 32 --seed 1
  [[ $(scores) != "$first" ]] || fail 'other scores from another seed'

  if [[ $backend != interpreter ]]; then
    succeeds --check --pairs 67 --length 101
    prints "$same"
  fi

  # One of so many pairs of single bases matches.
  succeeds --check --pairs 20 --length 1
  prints 'Best score: 2 '
  fails --pairs 0
  prints '--pairs'
  fails --pairs 1 --length 2 --picture missing/table.png
  prints 'cannot write "missing/table.png": No such file or directory'
}

# shellcheck shell=bash
# shellcheck disable=SC2154

check_lattice_boltzmann() {
  succeeds --check --diameter 2 --reynolds 5 --steps 30 --picture wake.png
  prints 'a plain loop agrees after 30 steps'
  shows wake.png 'p.shape == (10, 30, 3) and p[5, 5].tolist() == [64, 64, 64]'
  # The fluid turns clockwise above the cylinder, and the other way below it.
  shows wake.png 'p[3, 5, 0] > p[3, 5, 2] and p[6, 5, 0] < p[6, 5, 2]'

  if [[ $backend != interpreter ]]; then
    # Red and blue take turns behind the cylinder in a fast flow, and not in a slow one.
    local line='p[28, 60:170, 0] - p[28, 60:170, 2]'
    local turns="np.count_nonzero(np.diff([x > 0 for x in $line if abs(x) > 30]))"
    succeeds --check --diameter 12 --reynolds 100 --picture wake.png
    prints 'a plain loop agrees after 300 steps'
    shows wake.png "$turns >= 3"
    succeeds --diameter 12 --reynolds 20 --picture wake.png
    shows wake.png "$turns == 0"

    fails --diameter 4 --reynolds 100000
    prints 'the flow is unstable'
  fi

  fails --diameter 0
  prints '--diameter'
  fails --diameter 1 --steps 0 --picture missing/wake.png
  prints 'cannot write "missing/wake.png": No such file or directory'
}

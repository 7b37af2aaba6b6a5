# shellcheck shell=bash
# shellcheck disable=SC2154,SC2034

check_heat_mpi() {
  local alone
  succeeds --size 50 --steps 30
  prints '1 rank in'
  alone=$(grep '^Heat' <<<"$output")

  command="$name on 3 ranks"
  output=$("$checks/../../scripts/ranks" 3 "$program" --backend "$backend" --size 50 --steps 30 \
    --picture three.png) || fail success
  prints '3 ranks in'
  prints 'Rank 0 holds 17 rows'
  prints "$alone"
  prints 'one process gives the same bits'
  shows three.png '(p[17] == p[34]).all() and p[17, 0, 2] > 200 and p[0, 0].max() < 20'
  shows heat_mpi.png 'p.shape == (50, 50, 3) and p[17, 0, 2] < 20'
}

# shellcheck shell=bash
# shellcheck disable=SC2154

check_greeks() {
  # The sample itself fails if a slope is further from its formula than chance explains.
  succeeds --paths 20000 --spot 100
  prints '(exactly 0.5987)'
  prints '(exactly 38.6668)'
  if [[ $backend != interpreter ]]; then
    succeeds
    prints 'Price: 12.6' # By the formula, 12.639.
  fi
  succeeds --paths 200 --picture greeks.png
  shows greeks.png 'p.shape == (200, 400, 3) and (p[:, :, 0] > p[:, :, 2] + 100).sum() > 400'
  fails --paths 99
  prints '--paths'
}

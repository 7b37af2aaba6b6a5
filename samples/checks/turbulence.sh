# shellcheck shell=bash
# shellcheck disable=SC2154

check_turbulence() {
  # With no viscosity the truncated equations keep both, and only a right nonlinear term does.
  succeeds --size 24 --steps 10 --viscosity 0 --picture flow.png
  leaves 'e, z' 'abs(e - 1) < 1e-3 and abs(z - 1) < 1e-3'
  shows flow.png 'p.shape == (24, 48, 3) and abs(p[:, :24].astype(int) - p[:, 24:]).mean() > 10'
  if [[ $backend != interpreter ]]; then
    # Enstrophy goes to the small scales, where viscosity takes it, and energy to the large ones.
    succeeds --size 120 --steps 300
    leaves 'e, z' 'e > 0.3 and z < e / 2'
  fi
  fails --size 7
  prints '--size'
}

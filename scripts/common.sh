# shellcheck shell=bash
# What the scripts share. Nothing here reads standard input, writes standard output or changes
# folder, so all three are left for the program that a script goes on to run.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build_dir=$(realpath -m "${WEFT_BUILD_DIR:-$root/build}")

# What running the tests needs, beyond debian-packages.txt.
# shellcheck disable=SC2034
test_packages=(clang-19 dataset-fashion-mnist dpkg-dev file git libllvm14 libthrust-dev
  libopenmpi-dev libtrilinos-kokkos-dev oclgrind openmpi-bin pkgconf pocl-opencl-icd python3-numpy
  python3-onnx python3-pil python3-png)

say() { echo "weft: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# Prints the comment that opens the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

os_release() { sed -n "s/^$1=//p" /etc/os-release 2>/dev/null | tr -d '"' || true; }

# Such as debian-12.
distribution() { echo "$(os_release ID)-$(os_release VERSION_ID)"; }

# Takes Debian 12's names of packages, and prints this distribution's.
local_names() {
  local package here
  here=$(distribution)
  for package in "$@"; do
    case $here:$package in
      debian-13:libllvm14) echo libllvm17t64 ;;
      ubuntu-24.04:libllvm14) echo libllvm14t64 ;;
      debian-13:oclgrind | ubuntu-24.04:oclgrind) ;; # Not packaged in Debian 13. Its test is optional.
      *) echo "$package" ;;
    esac
  done
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }

# Installs those of the shared list, and of the arguments, that are missing.
# shellcheck disable=SC2120
install_packages() {
  local package listed missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  mapfile -t listed < <(grep -v '^#' "$root/scripts/debian-packages.txt")
  if [[ $(uname -m) == aarch64 ]]; then listed+=(libsleef3); fi
  for package in $(local_names "${listed[@]}" "$@"); do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if [[ ! $(distribution) =~ ^(debian-1[23]|ubuntu-24\.04)$ ]]; then
    say "packages are installed for you only on Debian 12 and 13 and Ubuntu 24.04. If the build" \
      "fails, use environment.yml (see docs/building.md), or install your system's equivalents" \
      "of: ${missing[*]}"
    return 0
  fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      fail "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  say "installing missing packages: ${missing[*]}"
  "${apt[@]}" update || say "could not refresh the package lists; trying those at hand"
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" ||
    fail "could not install: ${missing[*]}"
} </dev/null >&2

# Takes -DNAME=VALUE options. Does nothing if the build folder has them already.
configure() {
  local option is_current=true
  [[ -e $build_dir/build.ninja || -e $build_dir/Makefile ]] || is_current=false
  for option in "$@"; do
    option=${option#-D}
    grep -qsx "${option%%=*}:[A-Z]*=${option#*=}" "$build_dir/CMakeCache.txt" || is_current=false
  done
  $is_current || reconfigure "$@"
}

# Runs CMake in any case, so that it looks again for what it has not found.
reconfigure() {
  local generator=()
  if [[ ! -e $build_dir/CMakeCache.txt ]] && command -v ninja >/dev/null; then
    generator=(-G Ninja)
  fi
  cmake -S "$root" -B "$build_dir" "${generator[@]}" "$@"
} </dev/null >&2

# As `configure`, with weft::mpi. Installs Open MPI unless there is an MPI already.
configure_with_mpi() {
  if command -v mpicxx >/dev/null; then
    install_packages
  else
    install_packages libopenmpi-dev openmpi-bin
  fi
  reconfigure -DWEFT_BUILD_MPI=ON "$@"
  [[ -d $build_dir/mpi ]] || fail "CMake finds no MPI; install one, or put its mpicxx on PATH"
}

# Builds the named targets, or everything.
build() {
  cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "${@:-all}"
} </dev/null >&2

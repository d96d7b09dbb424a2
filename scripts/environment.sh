# shellcheck shell=bash
# Sourced by the other scripts: finds the repository, and whatever scripts/setup put in .venv.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
PATH=$venv/bin:$PATH

use_cuda_from_venv() {
  local library
  for library in "$venv"/lib/python*/site-packages/nvidia/*/lib/libnvrtc.so.1[23]; do
    if [[ -e $library ]]; then export INGOT_NVRTC=${INGOT_NVRTC:-$library}; fi
  done
  for library in "$venv"/lib/python*/site-packages/nvidia/*/lib/libcublas.so.1[23]; do
    if [[ -e $library ]]; then export INGOT_CUBLAS=${INGOT_CUBLAS:-$library}; fi
  done
  for library in "$venv"/lib/python*/site-packages/nvidia/*/lib/libcudnn.so.9; do
    if [[ -e $library ]]; then export INGOT_CUDNN=${INGOT_CUDNN:-$library}; fi
  done
}

# Usage: prepare LEVEL, as for scripts/setup.
prepare() {
  "$root/scripts/setup" "$1"
  use_cuda_from_venv
}

# Usage: configure PRESET. Ninja itself reconfigures a build that exists.
configure() {
  if [[ ! -e $root/build/$1/build.ninja ]]; then
    (cd "$root" && cmake --preset "$1" --log-level=WARNING)
  fi
}

# Usage: build PRESET [TARGET...]
build() {
  configure "$1"
  cmake --build "$root/build/$1" --parallel "$(nproc)" --target "${2:-all}" "${@:3}"
}

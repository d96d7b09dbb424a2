# shellcheck shell=bash
# Sourced by the other scripts: finds the repository, and whatever scripts/setup put in .venv.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
PATH=$venv/bin:$PATH

# ---- Which of NVIDIA's releases suit this machine. src/runtime/cuda/platform.hpp has the same rule.

# The compute capability of Turing. CUDA 13 and cuDNN 9.11 dropped the GPUs before it.
turing=75

# Sets driver_cuda, the driver's major version of CUDA, and oldest_gpu. With no GPU, anything suits.
survey_gpus() {
  driver_cuda=13 oldest_gpu=1000
  local answer
  answer=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || true
  if [[ $answer =~ ^[0-9]+ ]] && ((BASH_REMATCH[0] < 580)); then driver_cuda=12; fi
  for answer in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null); do
    if [[ $answer =~ ^[0-9]+\.[0-9]$ ]] && ((${answer/./} < oldest_gpu)); then
      oldest_gpu=${answer/./}
    fi
  done
}

# Usage: machine_runs CUDA_MAJOR [OLDEST_GPU], for a release that needs those.
machine_runs() {
  (($1 <= driver_cuda && oldest_gpu >= ${2:-0} && ($1 < 13 || oldest_gpu >= turing)))
}

# Usage: suits PATH, of a library or of nvcc.
suits() {
  [[ -e $1 ]] || return
  case ${1##*/} in
    nvcc) [[ $("$1" --version) =~ release\ (1[2-9]) ]] && machine_runs "${BASH_REMATCH[1]}" ;;
    libnccl.*)
      # One that does not say which CUDA it was built for needs nothing.
      [[ ! $(grep -aom1 '+cuda[0-9]\+' "$1") =~ [0-9]+ ]] || machine_runs "${BASH_REMATCH[0]}"
      ;;
    libcudnn.*)
      local ask='import ctypes, sys
cudnn = ctypes.CDLL(sys.argv[1])
print(cudnn.cudnnGetCudartVersion(), cudnn.cudnnGetVersion())' cuda version
      read -r cuda version < <(LD_LIBRARY_PATH=${1%/*} python3 -c "$ask" "$1" 2>/dev/null) &&
        machine_runs $((cuda / 1000)) $((version >= 91100 ? turing : 0))
      ;;
    # These two are numbered one behind their toolkit.
    libcufft.* | libcusolver.*) machine_runs $((${1##*.} + 1)) ;;
    *) machine_runs "${1##*.}" ;;
  esac
}

# Usage: first_suitable PATH... Prints it, or fails if there is none.
first_suitable() {
  local path
  for path; do suits "$path" && echo "$path" && return; done
  return 1
}

# ---- Where they are

declare -A cuda_files=([nvrtc]='libnvrtc.so.1[23]' [cublas]='libcublas.so.1[23]'
  [cusolver]='libcusolver.so.1[12]' [cufft]='libcufft.so.1[12]'
  [cudnn]=libcudnn.so.9 [nccl]=libnccl.so.2)
cuda_homes=(${CUDA_HOME:+"$CUDA_HOME"} ${CUDA_PATH:+"$CUDA_PATH"} ${CONDA_PREFIX:+"$CONDA_PREFIX"}
  /usr/local/cuda /opt/cuda /usr/local/cuda-*)

# Points Ingot at the libraries in .venv that suit this machine, unless others have been chosen.
use_cuda_from_venv() {
  survey_gpus
  local name variable path
  for name in "${!cuda_files[@]}"; do
    variable=INGOT_${name^^}
    [[ -z ${!variable:-} ]] || continue
    # shellcheck disable=SC2086 # The file's name is a pattern.
    if path=$(first_suitable "$venv"/lib/python*/site-packages/nvidia/*/lib/${cuda_files[$name]}); then
      export "$variable=$path"
      # cuDNN looks for its parts there first, and might find those of another version.
      if [[ $name == cudnn && -n ${LD_LIBRARY_PATH:-} ]]; then
        LD_LIBRARY_PATH=${path%/*}:$LD_LIBRARY_PATH
      fi
    fi
  done
}

# Prints the path of an nvcc that suits this machine, or fails.
find_nvcc() {
  survey_gpus
  first_suitable "$venv"/lib/python*/site-packages/nvidia/*/bin/nvcc \
    ${CUDA_HOME:+"$CUDA_HOME/bin/nvcc"} "$(command -v nvcc)" "${cuda_homes[@]/%//bin/nvcc}"
}

# ---- Building

# Usage: prepare LEVEL, as for scripts/setup.
prepare() {
  "$root/scripts/setup" "$1"
  use_cuda_from_venv
}

# Usage: configure PRESET. Ninja itself reconfigures a build that exists.
configure() {
  if [[ ! -e $root/build/$1/build.ninja ]]; then
    local nvcc
    nvcc=$(find_nvcc) || true
    (cd "$root" && cmake --preset "$1" --log-level=WARNING ${nvcc:+"-DINGOT_NVCC=$nvcc"})
  fi
}

# Usage: build PRESET [TARGET...]
build() {
  configure "$1"
  cmake --build "$root/build/$1" --parallel "$(nproc)" --target "${2:-all}" "${@:3}"
}

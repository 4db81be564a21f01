# What the scripts share: where things are, and how to install and build them.
# shellcheck shell=bash

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build=$root/build
set_up_stamp=$build/set-up.stamp
# shellcheck disable=SC2034 # the scripts that source this one use it
oldest_cuda=12.4

say() { echo "gemmtune: $*" >&2; }
have() { command -v "$1" >/dev/null; }

# install_packages NAME...: installs the Debian packages that are missing, or fails and says what to install.
install_packages() {
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  if ! have apt-get; then
    say "this system has no apt; make sure that it has its equivalents of: $*"
    return 1
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! have sudo; then
      say "ask an administrator to run: apt-get install ${missing[*]}"
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  say "installing with apt: ${missing[*]}"
  if [[ ! -v GEMMTUNE_APT_UPDATED ]]; then
    "${apt[@]}" update || true # one unreachable source needn't stop the rest
    export GEMMTUNE_APT_UPDATED=1
  fi
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# conda_create FOLDER PACKAGE...: makes an environment from conda-forge, with whichever client there is.
conda_create() {
  local client venv=$build/conda-client
  for client in micromamba mamba conda; do
    if have $client; then
      $client create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
      return
    fi
  done
  # Debian and Ubuntu package no client, but the conda project publishes its installer as a Python library.
  install_packages python3-venv ca-certificates || say "trying with what is there"
  say "installing py-rattler, a conda client, with pip into $venv"
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --only-binary :all: py-rattler==0.30.0
  "$venv/bin/python" "$root/scripts/conda_create.py" "$@"
}

# fetch NAME PACKAGE...: puts those packages of conda-forge into build/NAME, unless they are there.
fetch() {
  local folder=$build/$1
  shift
  [[ -f $folder/fetched.stamp && $(<"$folder/fetched.stamp") == "$*" ]] && return
  say "installing from conda-forge into $folder: $*"
  rm -rf "$folder"
  conda_create "$folder" "$@"
  echo "$*" >"$folder/fetched.stamp"
}

# fetch_cuda VERSION: NVRTC and the CUDA headers, in build/cuda-VERSION. Users' files need the headers under crt/ too.
fetch_cuda() {
  local platform=linux-64
  [[ $(uname -m) == aarch64 ]] && platform=linux-aarch64
  fetch "cuda-$1" "cuda-version=$1" cuda-nvrtc-dev cuda-cudart-dev "cuda-crt-dev_$platform"
}

# fetch_pytorch: the oldest that the Python package supports, for the CPU alone, in build/pytorch.
fetch_pytorch() { fetch pytorch python=3.12 pytorch-cpu=2.10 pytest; }

# build_target TARGET: sets up if need be, then builds. It leaves standard input and output to the program, and prints
# nothing when all is up to date. The lock lets several searches start at once.
build_target() {
  mkdir -p "$build"
  {
    flock 9
    [[ $set_up_stamp -nt $root/scripts/setup && -f $build/CMakeCache.txt ]] || "$root/scripts/setup"
    cmake --build "$build" --parallel "$(nproc)" --target "$1" |
      sed -uE '/Re-checking globbed directories|no work to do|Built target/d'
  } 9>"$build/build.lock" </dev/null >&2
}

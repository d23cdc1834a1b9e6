# shellcheck shell=bash
# Sourced by the other scripts: strict mode, the repository's root as the folder, and settings.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where the programs and libraries from conda-forge are. The build and the tests look here.
export TRNKIT_TOOLS=${TRNKIT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/trnkit/tools}

# A machine without GCC 16 or CMake 4.4 gets them there too. Otherwise these folders do not exist.
export PATH=$TRNKIT_TOOLS/toolchain:$PATH
export LD_LIBRARY_PATH=$TRNKIT_TOOLS/gcc/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

step() { printf '\n== %s\n' "$*"; }

# A compiler can take well over a gigabyte, so small machines get fewer jobs than cores.
job_count() {
  local cores gigabytes
  cores=$(nproc)
  gigabytes=$(awk '/^MemTotal/ { print int($2 / 1500000) }' /proc/meminfo)
  echo $((gigabytes < 1 ? 1 : gigabytes < cores ? gigabytes : cores))
}

configure() { cmake --log-level=WARNING -Wno-unused-cli -DTRNKIT_TOOLS="$TRNKIT_TOOLS" "$@"; }

# Where Clang's tools find GCC's standard library, which need not be the system's.
gcc_folder() { dirname "$(c++ -print-libgcc-file-name)"; }

configure_fuzz() { GCC_FOLDER=$(gcc_folder) configure --preset fuzz; }

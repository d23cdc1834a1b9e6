# shellcheck shell=bash
# Sourced by the other scripts: strict mode, the repository's root as the folder, and settings.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where the programs and libraries from conda-forge are. The build and the tests look here.
export TRNKIT_TOOLS=${TRNKIT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/trnkit/tools}

step() { printf '\n== %s\n' "$*"; }

# A compiler can take well over a gigabyte, so small machines get fewer jobs than cores.
job_count() {
  local cores gigabytes
  cores=$(nproc)
  gigabytes=$(awk '/^MemTotal/ { print int($2 / 1500000) }' /proc/meminfo)
  echo $((gigabytes < 1 ? 1 : gigabytes < cores ? gigabytes : cores))
}

configure() { cmake --log-level=WARNING --no-warn-unused-cli -DTRNKIT_TOOLS="$TRNKIT_TOOLS" "$@"; }

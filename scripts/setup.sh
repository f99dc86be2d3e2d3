# shellcheck shell=bash
# Installs what is missing and builds. Sourced by the scripts beside it, which
# then run in the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

readonly llvm_version=22
readonly venv=$PWD/build/venv
readonly build_packages=(
  ca-certificates ccache cmake g++ ninja-build python3 python3-dev
  libgmock-dev libgtest-dev libzstd-dev nlohmann-json3-dev zlib1g-dev
  {clang,lld}-"$llvm_version" {llvm,mlir}-"$llvm_version"-tools
  {liblld,libmlir,llvm}-"$llvm_version"-dev
)

say() { printf '\n== %s\n' "$*"; }

die() {
  printf '%s: error: %s\n' "$0" "$*" >&2
  exit 1
}

# step NAME COMMAND... runs a check, whose failure does not stop later ones.
failed_steps=()
step() {
  say "$1"
  "${@:2}" || failed_steps+=("$1")
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo: $*"
  fi
}

apt_install() {
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes -qq --no-install-recommends "$@"
}

# Debian 12 has this version of LLVM in its archive; Ubuntu 24.04 does not.
add_llvm_repository() {
  local codename key=/etc/apt/keyrings/apt.llvm.org.asc
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  [[ $codename == noble ]] ||
    die "apt has no LLVM $llvm_version; Debian 12 has it in bookworm-security, and apt.llvm.org for others"

  say "Adding the LLVM project's apt repository, apt.llvm.org"
  apt_install ca-certificates curl
  mkdir -p build
  curl --fail --silent --show-error --location --output build/llvm.asc \
    https://apt.llvm.org/llvm-snapshot.gpg.key
  as_root install -D --mode=644 build/llvm.asc "$key"
  echo "deb [signed-by=$key] https://apt.llvm.org/$codename/" \
    "llvm-toolchain-$codename-$llvm_version main" |
    as_root tee "/etc/apt/sources.list.d/llvm-$llvm_version.list" >/dev/null
  as_root apt-get update -qq
}

# install_packages PACKAGE...
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "There is no apt here; assuming that you have the likes of: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  say "Installing system packages: ${missing[*]}"
  as_root apt-get update -qq
  apt-cache show "libmlir-$llvm_version-dev" &>/dev/null || add_llvm_repository
  apt_install "${missing[@]}"
}

# install_python_tools GROUP installs scripts/requirements/GROUP.txt in $venv.
install_python_tools() {
  local wanted=scripts/requirements/$1.txt installed=$venv/$1.txt
  cmp -s "$wanted" "$installed" && return
  install_packages python3-venv
  say "Installing in build/venv: $(grep '^[a-z]' "$wanted" | xargs)"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --no-compile --requirement "$wanted" || return
  cp "$wanted" "$installed"
}

# build TARGET...
build() {
  install_packages "${build_packages[@]}"
  install_python_tools build ||
    say "Going on without dlpack.h, which only the Python package needs"
  say "Building"
  [[ -f build/build.ninja ]] || cmake -G Ninja -B build
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "$@"
}

# build_sanitized FOLDER OPTION TARGET... builds with that CMake option on.
build_sanitized() {
  install_packages "${build_packages[@]}" "libclang-rt-$llvm_version-dev" || return
  say "Building in $1"
  [[ -f $1/build.ninja ]] ||
    cmake -G Ninja -B "$1" -D"$2"=ON -DCMAKE_CXX_FLAGS_RELEASE=-O1 || return
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "${@:3}"
}

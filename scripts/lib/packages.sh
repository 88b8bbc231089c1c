# shellcheck shell=bash
# Installs Debian or Ubuntu packages. Sourced by the scripts beside this folder.

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# install_missing PACKAGE...
install_missing() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. Assuming that it has the equivalents of: $*" >&2
    return
  fi
  local missing=() package
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing: ${missing[*]}" >&2
  as_root apt-get update -qq &&
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack_package PACKAGE FOLDER PATH   Takes that path out of a package, without installing it.
# The package lists must be up to date.
unpack_package() {
  local download
  download=$(mktemp -d)
  (cd "$download" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$1") || return
  mkdir -p "$2"
  dpkg --fsys-tarfile "$download"/*.deb | tar -x -C "$2" "$3"
  rm -r "$download"
}

install_build_packages() {
  install_missing g++ cmake ninja-build ccache libabsl-dev libcli11-dev libcsv-dev \
    libcurl4-openssl-dev libfmt-dev libgnutls28-dev libmicrohttpd-dev libre2-dev libsqlite3-dev \
    libyaml-cpp-dev nlohmann-json3-dev tzdata
}

install_slurm() { install_missing slurmctld slurmd slurm-client munge iproute2; }

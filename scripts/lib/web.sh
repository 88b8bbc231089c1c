# shellcheck shell=bash
# What builds the dashboard, and what tests it and the metrics. Sourced from the root, after packages.sh.

PATH=$PATH:$PWD/.cache/prometheus/usr/bin

# A Node.js that is there already is kept, whoever installed it.
install_npm() {
  command -v npm >/dev/null || install_missing nodejs npm
}

install_browser() {
  npm ci --prefix web --ignore-scripts --prefer-offline --loglevel=error >/dev/null
  command -v "${CHROMIUM:-chromium}" >/dev/null || install_missing chromium
}

# The package is only unpacked: installed, it would start a Prometheus server on every address.
install_promtool() {
  command -v promtool >/dev/null && return
  as_root apt-get update -qq
  unpack_package prometheus .cache/prometheus ./usr/bin/promtool
}

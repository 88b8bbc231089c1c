# shellcheck shell=bash
# What builds the dashboard, and what tests it and the metrics. Sourced from the root, after packages.sh.

PATH=$PATH:$PWD/.cache/prometheus/bin

# A Node.js that is there already is kept, whoever installed it.
install_npm() {
  command -v npm >/dev/null || install_missing nodejs npm
}

install_browser() {
  npm ci --prefix web --ignore-scripts --prefer-offline --loglevel=error >/dev/null
  command -v "${CHROMIUM:-chromium}" >/dev/null || install_missing chromium
}

# Debian's package would also start a Prometheus server, on every address.
install_promtool() {
  command -v promtool >/dev/null && return
  micromamba create --yes --quiet --prefix "$PWD/.cache/prometheus" --override-channels --channel conda-forge \
    prometheus >/dev/null
}

# shellcheck shell=bash
# Gathers the sanitizers' reports, since a test would miss that of a server which it then kills.

# collect_reports PRESET   The script then fails at its end if there are any.
collect_reports() {
  reports=$(mktemp -d)
  chmod 1777 "$reports" # tests run allot as other users too
  export ALLOT_SANITIZER=$1
  export ASAN_OPTIONS=log_path=$reports/asan:detect_odr_violation=0
  export UBSAN_OPTIONS=log_path=$reports/ubsan:print_stacktrace=1
  export TSAN_OPTIONS=log_path=$reports/tsan:suppressions=$PWD/tests/tsan.supp
  trap show_reports EXIT
}

show_reports() {
  rmdir "$reports" 2>/dev/null && return
  head -n 60 "$reports"/* >&2
  echo "The sanitizers' reports are in $reports" >&2
  exit 1
}

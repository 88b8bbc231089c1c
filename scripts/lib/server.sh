# shellcheck shell=bash
# A private server for one script's run: its own folder and socket, both gone when the script ends.

# start_server ALLOT [SERVE FLAGS...]
start_server() {
  allot=$1
  shift
  scratch=$(mktemp -d)
  export ALLOT_SOCKET=$scratch/allot.sock
  unset ALLOT_SERVER
  # In its own session, Ctrl-C does not stop it before it has cancelled its jobs.
  setsid "$allot" serve --state "$scratch/state" "$@" 2>"$scratch/server.log" &
  server=$!
  trap stop_server EXIT
  until "$allot" ps >/dev/null 2>&1; do
    if ! kill -0 "$server" 2>/dev/null; then
      cat "$scratch/server.log" >&2
      return 1
    fi
    sleep 0.05
  done
}

stop_server() {
  local live
  mapfile -t live < <("$allot" ps 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }')
  if [ ${#live[@]} -gt 0 ]; then
    "$allot" cancel "${live[@]}" || true
    "$allot" wait "${live[@]}" 2>/dev/null || true
  fi
  kill "$server" 2>/dev/null || true
  wait "$server" || true
  rm -rf "$scratch"
}

#!/usr/bin/env bash
# A throwaway Kubernetes control plane on free loopback ports, with TLS and RBAC.
#   cluster.sh up DIR [controller-manager]               writes DIR/kubeconfig, for an administrator
#   cluster.sh account DIR NAME [HELM FLAGS...]          the chart's CRD and RBAC; writes DIR/NAME.kubeconfig
#   cluster.sh stop-apiserver|start-apiserver|down DIR
# `up` takes FEATURE_GATES from the environment.
set -euo pipefail
[ $# -ge 2 ] || { sed -n '2,6s/^# //p' "$0" >&2; exit 2; }
root=$(realpath "$(dirname "$0")/../..")
PATH=$root/.cache/kubernetes/bin:$PATH
action=$1 dir=$(realpath -m "$2")
shift 2
umask 077

start() {
  setsid "$@" >>"$dir/$1.log" 2>&1 </dev/null &
  echo $! >"$dir/$1.pid"
}

# Pids get reused, so a process is ours only if its arguments name this cluster's folder.
ours() { grep -qsaF "$dir/" "/proc/$1/cmdline"; }

stop() {
  [ -f "$dir/$1.pid" ] || return 0
  local pid
  pid=$(<"$dir/$1.pid")
  if ours "$pid"; then kill -KILL "$pid"; fi
  # A process loses its arguments before it closes its ports.
  while ours "$pid" || grep -qsE "^$pid \(${1:0:15}\) [^Z]" "/proc/$pid/stat"; do sleep 0.02; done
  rm "$dir/$1.pid"
}

down() {
  local name
  for name in kube-controller-manager kube-apiserver etcd; do stop "$name"; done
}

api() {
  curl -fs --noproxy '*' -m 5 --cacert "$dir/tls.crt" -H "Authorization: Bearer $(<"$dir/token")" \
    -o /dev/null "$(<"$dir/server")$1" "${@:2}"
}

admin() { kubectl --kubeconfig "$dir/kubeconfig" --cache-dir "$dir/kubectl-cache" "$@"; }

await() {
  for _ in $(seq 600); do
    if api "$1"; then return; fi
    sleep 0.2
    ours "$(<"$dir/kube-apiserver.pid")" || break
  done
  echo "no answer from $1:" >&2
  tail -n 5 "$dir"/*.log >&2
  return 1
}

# kubeconfig TOKEN NAMESPACE
kubeconfig() {
  cat <<END
apiVersion: v1
kind: Config
current-context: local
clusters: [{name: local, cluster: {server: "$(<"$dir/server")", certificate-authority: "$dir/tls.crt"}}]
users: [{name: local, user: {token: "$1"}}]
contexts: [{name: local, context: {cluster: local, user: local, namespace: "$2"}}]
END
}

start_apiserver() {
  local server
  server=$(<"$dir/server")
  # Nodes without a kubelet would keep their not-ready taint for ever.
  start kube-apiserver --etcd-servers "$(<"$dir/etcd")" --bind-address 127.0.0.1 \
    --secure-port "${server##*:}" --permit-address-sharing --advertise-address 127.0.0.1 \
    --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24 \
    --tls-cert-file "$dir/tls.crt" --tls-private-key-file "$dir/tls.key" --client-ca-file "$dir/tls.crt" \
    --token-auth-file "$dir/tokens.csv" --anonymous-auth=false --authorization-mode RBAC \
    --service-account-issuer "$server" --service-account-key-file "$dir/sa.key" \
    --service-account-signing-key-file "$dir/sa.key" --kubelet-preferred-address-types InternalIP \
    --disable-admission-plugins TaintNodesByCondition --feature-gates="$(<"$dir/gates")" \
    --runtime-config resource.k8s.io/v1alpha3=true,admissionregistration.k8s.io/v1beta1=true
  await /readyz
}

# The lifecycle controller would evict the pods of nodes that have no kubelet.
start_controller_manager() {
  start kube-controller-manager --kubeconfig "$dir/kubeconfig" --secure-port 0 --leader-elect=false \
    --feature-gates="$(<"$dir/gates")" --controllers '*,-node-lifecycle-controller,-ttl-controller' \
    --root-ca-file "$dir/tls.crt" --service-account-private-key-file "$dir/sa.key" \
    --flex-volume-plugin-dir "$dir/flex" --kube-api-qps 500 --kube-api-burst 500 \
    --pvclaimbinder-sync-period 1s
}

up() {
  [ ! -e "$dir/etcd.pid" ] || { echo "$dir is up already" >&2; exit 1; }
  mkdir -p "$dir"
  rm -rf "$dir/etcd-data"
  trap down EXIT
  local client peer port
  read -r client peer port < <(python3 -c '
import socket
print(*[s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]])')
  echo "https://127.0.0.1:$port" >"$dir/server"
  echo "http://127.0.0.1:$client" >"$dir/etcd"
  echo "${FEATURE_GATES:-}" >"$dir/gates"
  openssl rand -hex 16 >"$dir/token"
  echo "$(<"$dir/token"),admin,admin,system:masters" >"$dir/tokens.csv"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj /CN=local-cluster \
    -addext subjectAltName=IP:127.0.0.1,DNS:kubernetes.test -keyout "$dir/tls.key" -out "$dir/tls.crt" 2>/dev/null
  openssl ecparam -name prime256v1 -genkey -noout -out "$dir/sa.key"
  kubeconfig "$(<"$dir/token")" default >"$dir/kubeconfig"

  local peers=http://127.0.0.1:$peer
  start etcd --data-dir "$dir/etcd-data" --unsafe-no-fsync \
    --listen-client-urls "$(<"$dir/etcd")" --advertise-client-urls "$(<"$dir/etcd")" \
    --listen-peer-urls "$peers" --initial-advertise-peer-urls "$peers" --initial-cluster "default=$peers"
  start_apiserver
  await /api/v1/namespaces/default
  # Pods are refused until their namespace has this account.
  api /api/v1/namespaces/default/serviceaccounts -H 'Content-Type: application/json' \
    -d '{"metadata":{"name":"default"}}'
  if [ "${1:-}" = controller-manager ]; then start_controller_manager; fi
  trap - EXIT
}

account() {
  local name=$1 chart=$root/deploy/helm/allot token
  shift
  admin create namespace "$name" >/dev/null
  helm template "$name" "$chart" --kubeconfig "$dir/kubeconfig" --namespace "$name" \
    --show-only templates/rbac.yaml "$@" | admin apply --validate=false -f - -f "$chart/crds" >/dev/null
  await /apis/allot.dev/v1/queues
  token=$(admin create token "$name" --namespace "$name" --duration 720h)
  kubeconfig "$token" "$name" >"$dir/$name.kubeconfig"
}

case $action in
  up) up "$@" ;;
  account) account "$@" ;;
  stop-apiserver) stop kube-apiserver ;;
  start-apiserver) start_apiserver ;;
  down) down ;;
  *) echo "unknown action: $action" >&2; exit 2 ;;
esac

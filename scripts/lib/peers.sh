# shellcheck shell=bash disable=SC2154,SC2034
# The systems on Kubernetes, for scripts/evaluate. Each function leaves `allot eval`'s flags in `flags`.

gates=DRAConsumableCapacity=true

start_cluster() {
  FEATURE_GATES=$gates "$root/scripts/lib/cluster.sh" up "$dir/cluster" controller-manager
  flags=(--kubeconfig "$KUBECONFIG" --settle 3s)
}

start_allot() {
  start_cluster
  "$root/scripts/lib/cluster.sh" account "$dir/cluster" allot
  echo '{}' >"$dir/allot.json"
  keep allot "$allot" serve --kubernetes --kubeconfig "$dir/cluster/allot.kubeconfig" \
    --config "$dir/allot.json" --state "$dir/state" --socket "$dir/allot.sock"
  flags+=(--system allot --crash "$(ending allot KILL)" --configure
    "echo \"{\\\"policy\\\": \$ALLOT_EVAL_POLICY}\" >${dir@Q}/allot.json; $(ending allot TERM)")
}

# It packs GPUs, where by default it would spread them, and tries a waiting pod again soon.
keep_kube_scheduler() {
  cat >"$dir/scheduler.yaml" <<END
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: "$KUBECONFIG", qps: 500, burst: 500}
leaderElection: {leaderElect: false}
podMaxBackoffSeconds: 1
profiles:
  - pluginConfig:
      - name: NodeResourcesFit
        args: {scoringStrategy: {type: MostAllocated, resources: [{name: nvidia.com/gpu, weight: 1}]}}
END
  keep kube-scheduler kube-scheduler --config "$dir/scheduler.yaml" --secure-port 0 --feature-gates $gates
}

start_kube_scheduler() {
  start_cluster
  keep_kube_scheduler
  flags+=(--system kube-scheduler --crash "$(ending kube-scheduler KILL)")
}

kueue_config() {
  cat <<END
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: "127.0.0.1:8081"}
metrics: {bindAddress: "0"}
webhook: {host: 127.0.0.1, port: 9443, certDir: "$dir/cluster"}
internalCertManagement: {enable: false}
leaderElection: {leaderElect: false}
clientConnection: {qps: 300, burst: 500}
integrations: {frameworks: [batch/job]}
featureGates: {VisibilityOnDemand: false, KueueDRAIntegrationConsumableCapacity: true}
fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
# A scenario takes seconds, so past use is sampled and forgotten at that pace.
admissionFairSharing: {usageHalfLifeTime: 1m, usageSamplingInterval: 1s}
resources:
  deviceClassMappings:
    - name: eval.allot.dev/memory
      deviceClassNames: [allot-eval]
      sources:
        - capacity:
            name: memory
            driver: gpu.eval.allot.dev
            deviceSelector: {cel: {expression: "device.driver == 'gpu.eval.allot.dev'"}}
END
}

# Its webhooks for Jobs and for its own objects, called on loopback instead of through a Service.
kueue_webhooks() {
  kubectl create --dry-run=client -o json -f "$KUEUE/config/components/webhook/manifests.yaml" |
    jq --arg ca "$(base64 -w0 "$dir/cluster/tls.crt")" '.webhooks |= map(
      select(.rules[0].apiGroups[0] | . == "batch" or . == "kueue.x-k8s.io")
      | .clientConfig = {caBundle: $ca, url: ("https://127.0.0.1:9443" + .clientConfig.service.path)})'
}

start_kueue() {
  : "${KUEUE:?must name the source folder of Kueue, with bin/manager built}"
  start_cluster
  keep_kube_scheduler
  kubectl apply --server-side -f "$KUEUE/config/components/crd/bases" >/dev/null
  kubectl wait --for condition=established crd --all >/dev/null
  kubectl create namespace kueue-system >/dev/null
  kueue_config >"$dir/kueue.yaml"
  # It wants a certificate in /etc/kueue even with its metrics off, so it gets an /etc of its own.
  # shellcheck disable=SC2016
  keep kueue unshare --mount sh -c 'mount -t tmpfs none /etc && mkdir -p /etc/kueue/metrics &&
    ln -s "$0" /etc/kueue/metrics/certs && exec "$@"' "$dir/cluster" \
    "$KUEUE/bin/manager" --config "$dir/kueue.yaml"
  local ready='curl -fs --noproxy 127.0.0.1 http://127.0.0.1:8081/readyz'
  await sh -c "$ready"
  kueue_webhooks | kubectl create -f - >/dev/null
  flags+=(--system kueue --crash "$(ending kueue KILL) until $ready; do sleep 0.2; done")
}

# Left to itself, `gang` lets no pod be evicted that its job needs, which here is every pod.
start_volcano() {
  : "${VOLCANO:?must name the source folder of Volcano, with _output/bin/vc-scheduler built}"
  start_cluster
  kubectl apply --server-side -f "$VOLCANO/config/crd/bases" >/dev/null
  kubectl wait --for condition=established crd --all >/dev/null
  mkdir "$dir/volcano"
  cat >"$dir/volcano/scheduler.conf" <<END
actions: "enqueue, allocate, preempt, reclaim, backfill"
tiers:
  - plugins:
      - {name: priority}
      - {name: gang, enablePreemptable: false, enableReclaimable: false}
      - {name: conformance, enableReclaimable: false}
      - {name: sla}
  - plugins:
      - {name: drf, enablePreemptable: false}
      - {name: predicates, arguments: {predicate.GPUSharingEnable: true}}
      - {name: proportion}
      - {name: nodeorder, arguments: {leastrequested.weight: 0, balancedresource.weight: 0}}
      - {name: binpack, arguments: {binpack.resources: nvidia.com/gpu}}
END
  keep volcano "$VOLCANO/_output/bin/vc-scheduler" --kubeconfig "$KUBECONFIG" \
    --scheduler-conf "$dir/volcano/scheduler.conf" --leader-elect=false
  flags+=(--system volcano --crash "$(ending volcano KILL)")
}

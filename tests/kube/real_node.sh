#!/usr/bin/env bash
# real_node.sh COMMAND...   Runs a command beside a cluster of one node, node0, with a real kubelet and
# containerd, all in namespaces that vanish afterwards. It needs root and cgroup v1. The command gets
# the cluster's folder as CLUSTER, and pods may use the image localhost/busybox:1.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
PATH=$root/.cache/kubernetes/bin:$PATH:/usr/sbin:/sbin
controllers=(cpu cpuacct cpuset memory devices freezer blkio pids systemd)

# The new cgroups are children of this process's own, so its limits still apply.
enter_namespaces() {
  local controller parent group
  scratch=$(mktemp -d -t node.XXXX)
  groups=()
  trap 'sleep 0.5; rm -rf "$scratch"; for group in "${groups[@]}"; do find "$group" -depth -type d -delete; done' EXIT
  for controller in "${controllers[@]}"; do
    parent=/sys/fs/cgroup/$controller$(sed -nE "s/^[0-9]+:(name=)?$controller://p" /proc/self/cgroup)
    group=$parent/${scratch##*/}
    mkdir "$group"
    groups+=("$group")
    if [ "$controller" = cpuset ]; then
      cat "$parent/cpuset.cpus" >"$group/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$group/cpuset.mems"
    fi
  done
  (
    for group in "${groups[@]}"; do echo $BASHPID >"$group/cgroup.procs"; done
    REAL_NODE=$scratch exec unshare --net --mount --uts --ipc --cgroup --pid --fork --kill-child --mount-proc "$0" "$@"
  )
}

prepare_machine() {
  local folder controller setting
  hostname node0
  ip link set lo up
  ip link add v0 type veth peer name v1
  ip addr add 10.200.0.1/24 dev v0
  ip link set v0 up
  ip link set v1 up
  for folder in /run /var/lib /var/log /sys/fs/cgroup; do mount -t tmpfs none "$folder"; done
  for controller in "${controllers[@]}"; do
    mkdir "/sys/fs/cgroup/$controller"
    mount -t cgroup -o "${controller/systemd/none,name=systemd}" cgroup "/sys/fs/cgroup/$controller"
  done
  # A kubelet rewrites these settings of the whole machine. This one gets copies.
  for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    cat "/proc/sys/$setting" >"$scratch/${setting##*/}"
    mount --bind "$scratch/${setting##*/}" "/proc/sys/$setting"
  done
  mount --make-rshared /
}

start_containerd() {
  mkdir "$scratch/cni"
  cat >"$scratch/cni/10.conflist" <<END
{"cniVersion": "0.4.0", "name": "pods",
 "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.201.0.0/24"}}]}
END
  cat >"$scratch/containerd.toml" <<END
version = 2
root = "$scratch/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs",
  "io.containerd.snapshotter.v1.zfs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:1"
restrict_oom_score_adj = true  # so that it works without CAP_SYS_RESOURCE
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$scratch/cni"}
END
  containerd -c "$scratch/containerd.toml" >"$scratch/containerd.log" 2>&1 &
}

import_image() {
  local image=$scratch/image program digest
  mkdir -p "$image/files/bin"
  cp /bin/busybox "$image/files/bin/"
  for program in sh sleep echo; do ln -s busybox "$image/files/bin/$program"; done
  tar -C "$image/files" -cf "$image/layer.tar" .
  digest=$(sha256sum <"$image/layer.tar" | cut -c-64)
  cat >"$image/config.json" <<END
{"architecture": "$(ctr_architecture)", "os": "linux",
 "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "2147483647"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
END
  echo '[{"Config": "config.json", "RepoTags": ["localhost/busybox:1"], "Layers": ["layer.tar"]}]' >"$image/manifest.json"
  tar -C "$image" -c manifest.json config.json layer.tar | ctr -n k8s.io images import - >/dev/null
}

ctr_architecture() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'; }

start_kubelet() {
  cat >"$scratch/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 10.200.0.1
healthzPort: 0
readOnlyPort: 0
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
volumePluginDir: $scratch/flex
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
nodeStatusUpdateFrequency: 1s
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END
  kubelet --config "$scratch/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip 10.200.0.1 >"$scratch/kubelet.log" 2>&1 &
  kubectl wait --for=create node/node0 --timeout=60s >&2
  kubectl wait --for=condition=Ready node/node0 --timeout=60s >&2
}

if [ -z "${REAL_NODE:-}" ]; then
  enter_namespaces "$@"
  exit
fi
scratch=$REAL_NODE
export CLUSTER=$scratch/cluster KUBECONFIG=$scratch/cluster/kubeconfig
trap '[ $? = 0 ] || tail -n 10 "$scratch"/*.log | cut -c-300 >&2' EXIT
prepare_machine
start_containerd
"$root/scripts/lib/cluster.sh" up "$CLUSTER" controller-manager
import_image
start_kubelet
"$@"

# shellcheck shell=bash
# Kubernetes's own programs, for tests, benchmarks and the local cluster. Sourced from the root.

PATH=$PWD/.cache/kubernetes/bin:$PATH

has_kubernetes() {
  local program
  for program in etcd kube-apiserver kube-controller-manager kube-scheduler kubectl kubelet helm; do
    command -v "$program" >/dev/null || return
  done
}

install_kubernetes() {
  install_missing curl openssl python3 || return
  if has_kubernetes; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo 'Install micromamba, or put Kubernetes 1.34 (server, node and kubectl), etcd and helm on PATH.' >&2
    return 1
  fi
  echo 'Installing Kubernetes, etcd and Helm in .cache/kubernetes' >&2
  micromamba create --yes --quiet --prefix "$PWD/.cache/kubernetes" --override-channels --channel conda-forge \
    kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-node=1.34 etcd kubernetes-helm >/dev/null
}

# Debian's containerd would replace Docker's own, so one that is there is kept.
install_container_runtime() {
  command -v containerd >/dev/null || install_missing containerd runc || return
  install_missing busybox-static containernetworking-plugins iproute2
}

# shellcheck shell=bash
# What boots a machine with cgroup v2 and systemd, for tests. Sourced from the root, after packages.sh.

# The kernel is only unpacked.
install_virtual_machine() {
  install_missing qemu-system-x86 busybox-static cpio systemd e2fsprogs || return
  [ ! -d .cache/kernel/boot ] || return 0
  local package
  as_root apt-get update -qq
  package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2; exit }')
  unpack_package "$package" .cache/kernel ./boot
}

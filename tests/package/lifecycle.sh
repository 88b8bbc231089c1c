#!/bin/bash
# Runs under systemd in the virtual machine of test_packages.py: a .deb's life, from install to purge.
# shellcheck disable=SC2016 # the jobs' own shells expand what is in single quotes
set -eux
trap 'echo "lifecycle ended with $?"; systemctl poweroff --force --force' EXIT
cd /tmp

as_ada() { runuser -u ada -- "$@"; }
says() { "${@:2}" 2>&1 | tee /dev/stderr | grep -- "$1" >/dev/null; }
server() { systemctl show --value -p MainPID allot; }

dpkg -i /packages/allot_*-1_*.deb
systemctl is-enabled allot
says 'no working NVIDIA driver' journalctl -u allot
says 'systemctl status allot' sh -c 'allot ps || true'
says 'allot submit' man allot
says '^submit$' bash -c '. /usr/share/bash-completion/completions/allot
  COMP_LINE="allot sub" COMP_POINT=9; _allot allot; echo "${COMPREPLY[@]}"'

sed -i 's/^#\(ALLOT_FLAGS=--pretend\)/\1/' /etc/default/allot
sed -i 's/^#prices/prices/' /etc/allot/allot.yaml
systemctl reset-failed allot
systemctl restart allot
says 'cgroup (v2)' allot check
says '^ada$' as_ada allot run -- whoami
as_ada allot sim /usr/share/doc/allot/examples/lab.yaml

waiter='echo "attempt $ALLOT_ATTEMPT"; until [ -e "$0" ]; do sleep 0.5; done; echo through'
first=$(as_ada allot submit --gpus 4 -- sh -c "$waiter" /tmp/upgraded)
second=$(as_ada allot submit --gpus 4 -- sh -c "$waiter" /tmp/removed)
queued=$(as_ada allot submit --gpus 8 -- echo queued)
old=$(server)
dpkg -i /packages/allot_*-2_*.deb
[ "$(server)" != "$old" ]
grep '^prices' /etc/allot/allot.yaml
says 'is running' allot why "$first"
touch /tmp/upgraded
allot wait "$first"
[ "$(allot logs "$first")" = $'attempt 1\nthrough' ]
allot backup /var/backups/allot

dpkg --remove allot
[ "$(server)" = 0 ]
[ ! -e /usr/bin/allot ]
touch /tmp/removed
dpkg -i /packages/allot_*-2_*.deb
allot wait "$second" "$queued"
[ "$(allot logs "$second")" = $'attempt 1\nthrough' ]

systemctl disable --now allot
dpkg -i /packages/allot_*-2_*.deb
[ "$(server)" = 0 ]

dpkg --purge allot
[ ! -e /etc/allot ]
[ -s /var/lib/allot/journal.db ]
echo 'ALLOT_FLAGS=--pretend 8xH100' >/etc/default/allot
dpkg --force-confold -i /packages/allot_*-2_*.deb
says '^queued$' allot logs "$queued"

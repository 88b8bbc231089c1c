"""The units of deploy/ on cgroup v2, under a real kernel and systemd in qemu, over a reboot."""

import re
import shutil
import subprocess
from pathlib import Path

from support import run
from surroundings import ALLOT, ROOT, need

KERNELS = sorted((ROOT / ".cache/kernel/boot").glob("vmlinuz-*"))
GUEST = ROOT / "tests/vm/guest.sh"
PROGRAMS = ["/lib/systemd/systemd", "/lib/systemd/systemd-shutdown", "/bin/systemctl"]
UNITS = "etc/systemd/system/"

FILES = {
    "init": "#!/bin/sh\nmount -t devtmpfs dev /dev; chmod 1777 /tmp; chmod 755 /\n"
            "until mount -t ext4 /dev/nvme0n1 /var/lib; do sleep 0.2; done\n"
            "exec /lib/systemd/systemd --unit=guest.service\n",
    "etc/os-release": "ID=test\n",
    "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "etc/passwd": "root:x:0:0::/:/bin/sh\nalice:x:1001:1001::/tmp:/bin/sh\n"
                  "bob:x:1002:1002::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nalice:x:1001:\nbob:x:1002:\nvision:x:1500:alice\n",
    "etc/default/allot": "ALLOT_FLAGS=--pretend 4xH100\n",
    "etc/allot/allot.yaml": "confinement: {processes: 64}\n",
    "etc/systemd/system.conf": "[Manager]\nDefaultStandardOutput=file:/dev/kmsg\n",
    UNITS + "sysinit.target": "[Unit]\nDefaultDependencies=no\n",
    UNITS + "basic.target": "[Unit]\nDefaultDependencies=no\n",
    UNITS + "shutdown.target": "[Unit]\nDefaultDependencies=no\n",
    UNITS + "poweroff.target": "[Unit]\nDefaultDependencies=no\nRequires=shutdown.target\n"
                               "After=shutdown.target\nWants=off.service\n",
    UNITS + "off.service": "[Unit]\nDefaultDependencies=no\nAfter=shutdown.target\n"
                           "[Service]\nExecStart=/bin/poweroff -f\n",
    UNITS + "guest.service": "[Unit]\nWants=allot.service\nAfter=allot.service\n[Service]\n"
                             "ExecStart=/guest.sh\nStandardOutput=tty\nTTYPath=/dev/ttyS0\n",
}


def copy(source, root, to=None):
    target = root / str(to or source).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def make_initramfs(root):
    loaded = re.findall(r"=> (\S+lib(?:microhttpd.so.12|systemd.so.0))",
                        run("/sbin/ldconfig", "-p"))
    libraries = re.findall(r"(/\S+) \(0x", run("ldd", ALLOT, *loaded, *PROGRAMS))
    for path in {*PROGRAMS, *loaded, *libraries}:
        copy(path, root)
    copy(ALLOT, root, "/usr/local/bin/allot")
    copy(GUEST, root, "/guest.sh")
    copy("/bin/busybox", root)
    for applet in set(run("/bin/busybox", "--list").split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")
    for folder in ["dev", "proc", "sys", "run", "tmp", "var/lib", "usr/bin", UNITS]:
        (root / folder).mkdir(parents=True)
    (root / "usr/bin/env").symlink_to("/bin/busybox")
    for unit in (ROOT / "deploy").glob("*.service"):
        shutil.copy(unit, root / UNITS)
    for name, text in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    (root / "init").chmod(0o755)
    run("chmod", "-R", "go+rX", root)
    run("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 > ../initramfs", cwd=root)


def boot():
    return run("qemu-system-x86_64", "-accel", "tcg", "-m", "512", "-smp", "2", "-nographic",
               "-no-reboot", "-nic", "none", "-kernel", KERNELS[-1], "-initrd", "initramfs",
               "-append", "console=ttyS0 panic=-1 quiet", "-drive",
               "file=disk,format=raw,if=none,id=disk", "-device", "nvme,serial=1,drive=disk",
               stdin=subprocess.DEVNULL, timeout=600, errors="replace")


def test_the_units_confine_jobs_and_keep_them_over_restarts_and_a_reboot(tmp_path):
    need(KERNELS and shutil.which("qemu-system-x86_64") and all(map(shutil.which, PROGRAMS)),
         "qemu, systemd, busybox and a kernel under .cache/kernel, which scripts/test installs")
    make_initramfs(tmp_path / "root")
    run("/sbin/mkfs.ext4", "-q", "disk", "256M")
    console = boot() + boot()
    Path("console").write_text(console)
    expected = re.findall(r"^ *check (\w+)", GUEST.read_text(), re.M)
    assert len(expected) > 15
    assert dict(re.findall(r"check (\w+): (.*)", console)) == dict.fromkeys(expected, "ok"), console

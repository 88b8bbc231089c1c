"""A clean Debian 12 in a folder, which is entered by chroot or booted in qemu."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PRISTINE = ROOT / ".cache/clean-root"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          stdin=subprocess.DEVNULL, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout[-20000:]
    return done.stdout


def bootstrap():
    if PRISTINE.exists():
        return
    draft = PRISTINE.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.parent.mkdir(exist_ok=True)
    run("unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", draft)
    draft.rename(PRISTINE)


class CleanRoot:
    """It has one user, `ada`. It reaches package registries as this machine does."""

    def __init__(self, folder):
        bootstrap()
        self.folder = folder
        self.shared = {}  # folders of this machine, by their paths inside
        run("cp", "-a", PRISTINE, folder)
        for file in ("/etc/hosts", "/etc/resolv.conf"):
            self.add(file, file)
        self.add(CERTIFICATES, "/usr/local/share/ca-certificates/outside.crt")
        self.shell("useradd --create-home --shell /bin/bash ada")

    def path(self, inside):
        return self.folder / inside.lstrip("/")

    def add(self, source, inside):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if os.path.isdir(source) else shutil.copy)(source, self.path(inside))
        run("chmod", "-R", "go+rX", self.path(inside))

    def shell(self, script, user="root", timeout=900):
        """Runs it in a login shell, and returns what it prints. No mount or process outlasts it."""
        mounts = ""
        for inside, outside in {"/": self.folder, "/dev": "/dev", "/sys": "/sys",
                                **self.shared}.items():
            self.path(inside).mkdir(parents=True, exist_ok=True)
            mounts += f"mount --rbind '{outside}' '{self.path(inside)}'; "
        enter = f'{mounts} mount -t proc proc "$0/proc"; chroot "$0" su - {user} -c "set -e; $1"'
        return run("unshare", "--mount", "--pid", "--fork", "--kill-child", "bash", "-ec", enter,
                   self.folder, script, timeout=timeout)

    def install(self, *packages):
        self.shell("apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "
                   "--no-install-recommends " + " ".join(packages))

    def boot(self, unit):
        """Starts systemd and that unit under a real kernel, and returns what the console shows."""
        disk = self.folder.with_name("disk")
        run("/sbin/mkfs.ext4", "-q", "-d", self.folder, disk, "1G")
        kernel = max((ROOT / ".cache/kernel/boot").glob("vmlinuz-*"))
        try:
            return run("qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nographic",
                       "-no-reboot", "-nic", "none", "-kernel", kernel, "-append",
                       "console=ttyS0 panic=-1 quiet root=/dev/nvme0n1 rw rootwait "
                       f"systemd.wants={unit}", "-drive", f"file={disk},format=raw,if=none,id=disk",
                       "-device", "nvme,serial=1,drive=disk", timeout=1800)
        finally:
            disk.unlink()

"""The .deb and the tarball, on a system that has nothing of the build's."""

from clean_root import ROOT

# With `allot` on PATH, and the examples in $docs.
JOB_AND_REPLAY = """
allot serve --pretend 2xH100 &
for _ in $(seq 300); do allot ps >/dev/null 2>&1 && break; sleep 0.1; done
allot run -- sh -c 'echo "$(whoami) has $ALLOT_GPUS"'
allot sim "$docs/examples/reclaim.yaml"
"""
UNIT = """
[Unit]
After=multi-user.target
[Service]
ExecStart=/packages/lifecycle.sh
StandardOutput=file:/dev/ttyS0
"""


def test_the_tarball_runs_a_job_and_a_replay_without_root_or_any_package(system, packages):
    system.add(packages, "/packages")
    said = system.shell("tar -xzf /packages/*.tar.gz; mv allot-* 'my tools'\n"
                        'PATH="$HOME/my tools/bin:$PATH" docs="my tools/share/doc/allot"'
                        + JOB_AND_REPLAY, "ada")
    assert "ada has GPU-" in said


def test_the_deb_brings_what_it_needs_to_run_a_job_and_a_replay(system, packages):
    system.add(packages, "/packages")
    system.install("/packages/allot_*-1_*.deb")
    assert "ada has GPU-" in system.shell("docs=/usr/share/doc/allot" + JOB_AND_REPLAY, "ada")
    assert system.shell("dpkg --verify allot") == ""


def test_under_systemd_an_upgrade_keeps_running_jobs_and_removal_the_journal(system, packages):
    system.add(packages, "/packages")
    system.add(ROOT / "tests/package/lifecycle.sh", "/packages/lifecycle.sh")
    system.install("systemd-sysv", "man-db", "/packages/allot_*-1_*.deb")
    # Only its dependencies stay. No login prompt may take the console, and no index need be made.
    system.shell("dpkg --purge allot; systemctl mask serial-getty@ttyS0 getty@ getty-static\n"
                 "rm /var/lib/man-db/auto-update")
    system.path("/etc/systemd/system/lifecycle.service").write_text(UNIT)
    console = system.boot("lifecycle.service")
    assert "lifecycle ended with 0" in console, console[-8000:]

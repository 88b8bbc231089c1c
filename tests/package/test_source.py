"""The README's commands, in a clone of the last commit on a clean system."""

import pytest

from clean_root import ROOT, run
from test_packages import JOB_AND_REPLAY

HOURS = 3600


@pytest.fixture(params=["root", "ada"])
def in_clone(request, system):
    """Runs commands there, as root or as a user with sudo."""
    user = request.param
    system.install("git", "ca-certificates", *["sudo"] * (user != "root"))
    system.path("/etc/sudoers.d").mkdir(exist_ok=True)
    system.path("/etc/sudoers.d/ada").write_text("ada ALL=(ALL) NOPASSWD: ALL\n")
    run("git", "clone", "--quiet", "--bare", "--no-hardlinks", ROOT, system.path("/srv/allot.git"))
    # The systems share a compiler cache, so that only the first has to compile everything.
    cache = system.shared["/srv/ccache"] = ROOT / ".cache/clean-root-ccache"
    cache.mkdir(exist_ok=True)
    settings = ("export NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt "
                "CCACHE_DIR=/srv/ccache CCACHE_BASEDIR=$PWD CCACHE_IGNOREOPTIONS=-Werror\n")
    system.shell(f"chown -R {user} /srv")
    system.shell("git clone --quiet file:///srv/allot.git", user)
    return lambda script: system.shell(f"cd allot; {settings}{script}", user, timeout=3 * HOURS)


def test_quickstart_builds_a_program_that_installs_and_runs_a_job_and_a_replay(in_clone):
    assert "# Done." in in_clone("scripts/quickstart")
    said = in_clone("cmake --install build --prefix ~/.local; cd; rm -rf allot\n"
                    "PATH=$HOME/.local/bin:$PATH docs=.local/share/doc/allot" + JOB_AND_REPLAY)
    assert " has GPU-" in said


def test_all_the_tests_pass(in_clone):
    said = in_clone("LANG=C.UTF-8 scripts/test")
    print(said)
    assert "The linters found nothing." in said and " passed" in said

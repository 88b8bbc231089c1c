"""`cmake --install`, and what scripts/package makes. tests/package tries it on clean systems."""

import getpass
import os
import re
from pathlib import Path

import pytest

from support import allot, listed, run
from surroundings import BUILD, ROOT, SANITIZER, need


def test_an_install_has_a_program_units_that_name_it_and_a_man_page_of_every_flag(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", "/opt/gpu", env={**os.environ, "DESTDIR": "."})
    prefix = tmp_path / "opt/gpu"
    allot("sim", prefix / "share/doc/allot/examples/lab.yaml", program=prefix / "bin/allot")
    units = "".join(unit.read_text() for unit in (prefix / "lib/systemd/system").iterdir())
    assert set(re.findall(r"=(\S+/allot) ", units)) == {"/opt/gpu/bin/allot"}
    assert (prefix / "share/bash-completion/completions/allot").read_text() == allot(
        "completion", "bash").stdout

    page = (prefix / "share/man/man1/allot.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"\.SS allot (\S+)(.*?)(?=\n\.S[SH])", page, re.S))
    assert set(sections) == set(allot("completion", "--", "").stdout.split())
    for command, text in sections.items():
        flags = allot("completion", "--", command, "--").stdout.split()
        assert [flag for flag in flags if flag + "\\fR" not in text] == ["--help"]


def test_each_link_of_the_installed_manual_leads_to_an_installed_file():
    run("cmake", "--install", BUILD, "--prefix", Path.cwd())
    targets = [page.parent / link for page in Path("share/doc/allot").rglob("*.md")
               for link in re.findall(r"]\(([^#):]+)[#)]", page.read_text())]
    assert targets and [target for target in targets if not target.exists()] == []


def test_the_commented_configuration_is_valid_as_it_is_and_with_every_setting_on(configured):
    text = (ROOT / "deploy/allot.yaml").read_text()
    server = configured(text)
    assert [queue["name"] for queue in listed("queues")] == [getpass.getuser()]
    server.stop()
    configured(re.sub(r"^#(?=\w|  [-\w])", "", text, flags=re.M))
    assert [queue["name"] for queue in listed("queues")] == ["vision", "speech", "students"]


@pytest.mark.skipif(bool(SANITIZER), reason="a sanitizer's build is not packed")
def test_the_packages_have_all_their_parts_and_need_no_glibc_after_2_35():
    need(Path("/usr/bin/patchelf").exists(), "patchelf, which scripts/test installs")
    deb, tarball = run(ROOT / "scripts/package", "out",
                       env={**os.environ, "ALLOT_BUILD": str(BUILD)}).split()
    run("dpkg-deb", "--raw-extract", deb, "deb")
    for part in ["usr/lib/systemd/system/allot-jobs.service", "usr/share/man/man1/allot.1.gz",
                 "usr/share/zsh/vendor-completions/_allot", "usr/share/doc/allot/docs/jobs.md",
                 "usr/share/doc/allot/third-party/libcsv", "DEBIAN/postinst"]:
        assert Path("deb", part).stat().st_size > 0
    assert sorted(Path("deb/DEBIAN/conffiles").read_text().split()) == [
        "/etc/allot/allot.yaml", "/etc/default/allot"]

    run("tar", "-xzf", tarball)
    folder = Path(Path(tarball).name.removesuffix(".tar.gz"))
    programs = ["deb/usr/bin/allot", folder / "bin/allot"]
    symbols = run("objdump", "-T", *programs, *folder.glob("lib/allot/*"))
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols))) <= 35
    assert "GLIBCXX" not in symbols
    for program in programs:
        allot("sim", ROOT / "examples/lab.yaml", program=program)

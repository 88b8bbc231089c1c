import shutil

import pytest

pytest.register_assert_rewrite("clean_root")


@pytest.fixture
def system(tmp_path):
    """A Debian 12 with nothing but its essential packages."""
    from clean_root import CleanRoot
    yield CleanRoot(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """A folder with the tarball, the .deb, and a later .deb to upgrade to."""
    from clean_root import ROOT, run
    folder = tmp_path_factory.mktemp("packages")
    for revision in "12":
        run("env", f"DEB_REVISION={revision}", ROOT / "scripts/package", folder)
    return folder

import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "cluster")


@pytest.fixture(scope="session", autouse=True)
def private_world(tmp_path_factory):
    """No test can reach a cluster or a server that it did not make."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("KUBECONFIG", "KUBERNETES_", "HELM_", "XDG_")):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def plane(private_world):
    from cluster import ControlPlane
    with tempfile.TemporaryDirectory(prefix="allot-plane-") as folder:
        plane = ControlPlane(Path(folder))
        try:
            plane.prepare()
            yield plane
        finally:
            plane.script("down")


@pytest.fixture
def cluster(plane, tmp_path):
    """An empty cluster, on which allot is yet to be started. Afterwards, its history is checked."""
    from cluster import Cluster
    cluster = Cluster(plane, tmp_path)
    yield cluster
    cluster.close()


@pytest.fixture
def relay(plane):
    from obstacles import Relay
    relay = Relay(plane.api.port)
    yield relay
    relay.close()

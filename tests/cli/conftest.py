import os

import pytest

pytest.register_assert_rewrite("support", "calls", "people", "serving")


@pytest.fixture(autouse=True)
def private_world(tmp_path, monkeypatch):
    """No test can reach a server, or a state folder, that it did not make."""
    remote = ("ALLOT_SERVER", "ALLOT_TOKEN", "ALLOT_CA_FILE")
    for name in [name for name in os.environ if name.startswith((*remote, "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ALLOT_SOCKET", str(tmp_path / "allot.sock"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def unstarted(tmp_path, private_world):
    from support import Server
    server = Server(tmp_path)
    yield server
    server.close()


@pytest.fixture
def server(unstarted):
    """A server with four pretend H100s."""
    return unstarted.start()


@pytest.fixture
def unstarted_lab(monkeypatch, private_world):
    from people import Lab
    lab = Lab(monkeypatch)
    yield lab
    lab.close()


@pytest.fixture
def lab(unstarted_lab):
    """A server as root, with four pretend H100s and three users."""
    return unstarted_lab.start()


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path
    return write_file


@pytest.fixture
def configured(unstarted, write):
    """Starts a server whose configuration is the file `config.yaml`."""
    def start(config, gpus="4xH100"):
        return unstarted.start("--pretend", gpus, "--config", write("config.yaml", config))
    return start

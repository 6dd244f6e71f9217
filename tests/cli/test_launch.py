import socket
import subprocess
import sys
import tomllib
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from workbench.cli import main
from workbench.cli.server_settings import SETTINGS


def flattened(table, prefix=""):
    for name, value in table.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def test_streamlit_run_has_the_launchers_settings():
    config = Path(__file__).parents[2] / ".streamlit" / "config.toml"
    assert dict(flattened(tomllib.loads(config.read_text()))) == SETTINGS
    assert SETTINGS["browser.gatherUsageStats"] is False


def test_a_busy_port_is_explained(capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(SystemExit, match="2"):
        main(["--port", str(busy.getsockname()[1]), "--no-browser"])
    assert "is in use" in capsys.readouterr().err


def handshake(port, host):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    headers = {
        "Host": f"{host}:{port}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    connection.request("GET", "/_stcore/stream", headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status


def test_the_app_is_served_to_this_machine_alone(tmp_path, page):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "workbench",
        f"--port={port}",
        "--no-browser",
        "--library=shelf",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert f"127.0.0.1:{port}" in next(line for line in server.stderr if "is at" in line)
            assert str(tmp_path / "shelf") in next(line for line in server.stderr if "kept" in line)
            sockets = psutil.Process(server.pid).net_connections()
            assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
            assert handshake(port, "localhost") == 101
            assert handshake(port, "elsewhere.invalid") == 101
            page.emulate_media(color_scheme="dark")
            page.goto(f"http://127.0.0.1:{port}/train")
            expect(page.get_by_role("heading", level=1)).to_have_text("Train")
            expect(page.locator(".stApp")).to_have_css("background-color", "rgb(18, 21, 28)")
            server.terminate()
            assert (server.wait(30), server.stderr.read()) == (0, "")
        finally:
            server.kill()

"""Fetching weights from a mock hub on loopback that offers Xet, as the real one does."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from workbench.errors import SettingError
from workbench.weights.source import download_size

COMMIT, MEGABYTES = "a" * 40, 400
SCRIPT = f"""
import sys, pathlib
from huggingface_hub import constants
from workbench.weights.source import ModelSource

class Cancelled(Exception):
    pass

def progress(stage, done):
    print(done)
    if done > 0.06:
        raise Cancelled

folder = pathlib.Path(sys.argv[1], "{COMMIT}")
folder.mkdir()
source = ModelSource("org/model", folder, ("model.safetensors",), on_hub=True)
try:
    source.fetch(source.files, progress)
except Cancelled:
    assert not constants.HF_HUB_DISABLE_XET
else:
    sys.exit("It was not cancelled.")
"""


class XetHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        headers = {
            "X-Repo-Commit": COMMIT,
            "ETag": f'"{"b" * 64}"',
            "Content-Length": MEGABYTES * 2**20,
            "X-Xet-Hash": "c" * 64,
            "X-Xet-Refresh-Route": f"http://127.0.0.1:{self.server.server_port}/xet-token",
        }
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        if not self.path.endswith(".safetensors"):
            self.send_error(404)
            return
        self.do_HEAD()
        try:
            for _ in range(MEGABYTES):
                self.wfile.write(bytes(2**20))
                self.server.megabytes += 1
        except OSError:
            pass

    def log_message(self, *_):
        pass


def test_cancelling_stops_the_download(tmp_path):
    environment = {
        k: v
        for k, v in os.environ.items()
        if not k.upper().startswith("HF_") and "PROXY" not in k.upper()
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), XetHub) as hub:
        hub.megabytes = 0
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
        environment |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [sys.executable, "-c", SCRIPT, str(tmp_path)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        hub.shutdown()
    assert done.returncode == 0, done.stderr
    shares = list(map(float, done.stdout.split()))
    assert shares == sorted(set(shares))
    assert 0 < hub.megabytes < MEGABYTES / 4
    assert not list(tmp_path.rglob("*.incomplete"))


@pytest.mark.parametrize(("name", "remedy"), [("qwen3", "Qwen/Qwen3-8B"), ("gpt-4o", "hub name.$")])
def test_a_tokenizers_short_name_is_not_taken_for_a_model(name, remedy):
    with pytest.raises(SettingError, match=remedy):
        download_size(name)

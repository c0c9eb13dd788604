import base64
import hashlib
import io
import logging
import os
import pickle
import subprocess
import sys
import threading
import traceback
from contextlib import ExitStack
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import earmark
from earmark.midi.demo import compose
from earmark.models import chord_encoder
from earmark.models.checkpoints import read_torch
from earmark.models.weights import Unavailable, Weights

PAYLOAD = bytes(range(256)) * 100


SECRET = "s3cret"
LOGIN = f"me:{SECRET}%40%C3%A9"
AUTHORIZATION = "Basic " + base64.b64encode(f"me:{SECRET}@é".encode()).decode()
ARCHIVE = Weights(
    "w", "", "MIT", "w/w.bin", hashlib.sha256(PAYLOAD).hexdigest(), lambda data: {"w": np.frombuffer(data, np.uint8)}
)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a loopback server, given a function from a request to its status, headers and body. Returns host:port."""
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path))
    monkeypatch.delenv("EARMARK_OFFLINE")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = answer(self)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body if self.command == "GET" else b"")

            def do_HEAD(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        server = servers.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.callback(server.shutdown)
        return f"127.0.0.1:{server.server_port}"

    with ExitStack() as servers:
        yield start


@pytest.fixture
def served(serve):
    """Weights on a loopback server, and a list whose one entry is the body that it sends."""
    body = [PAYLOAD]
    host = serve(lambda _: (200, {"Content-Length": len(PAYLOAD)}, body[0]))
    return replace(ARCHIVE, source=f"http://{host}/w.bin"), body


def page(link):
    return 200, {"Content-Type": "text/html"}, f'<a href="{link}">w.bin</a>'.encode()


@pytest.mark.parametrize("link", ["/w.bin", "http://{index}/w.bin", "http://{other}/w.bin", "/moved/w.bin"])
def test_an_indexs_login_goes_to_its_own_host_only(serve, monkeypatch, link):
    logins_elsewhere = []

    def elsewhere(request):
        logins_elsewhere.append(request.headers["Authorization"])
        return 200, {}, PAYLOAD

    def answer(request):
        if request.headers["Authorization"] != AUTHORIZATION:
            return 401, {}, b""
        if request.path == "/moved/w.bin":
            return 302, {"Location": f"http://{other}/w.bin"}, b""
        return (200, {}, PAYLOAD) if request.path == "/w.bin" else page(link.format(index=index, other=other))

    other, index = serve(elsewhere), serve(answer)
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{LOGIN}@{index}/simple")
    assert ARCHIVE.load()["w"].tobytes() == PAYLOAD
    assert logins_elsewhere == [None] * ("other" in link or "moved" in link)


@pytest.mark.parametrize(
    ("reply", "environment", "cause"),
    [
        ((200, {"Content-Type": "text/plain"}, b"hello"), {}, "other than a list of files"),
        ((200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, b"{}"), {}, "failed"),
        ((403, {}, b""), {}, "answered 403"),
        ((404, {}, b""), {}, "does not list w.bin"),
        ((302, {"Location": "."}, b""), {}, "302"),
        (page(f"nothing://{LOGIN}@/w.bin"), {}, "failed"),
        ((200, {}, b""), {"PIP_INDEX_URL": "http://me:[{secret}]@{host}/simple"}, "failed"),
        ((200, {}, b""), {"PIP_INDEX_URL": "https://{login}@{host}/simple"}, "secure"),
        ((407, {}, b""), {"http_proxy": "http://{login}@{host}"}, "answered 407"),
        ((200, {}, b""), {"http_proxy": "http://{login}@{host}:x"}, "failed"),
    ],
)
def test_no_download_fault_shows_a_secret(serve, monkeypatch, caplog, capsys, recwarn, reply, environment, cause):
    host = serve(lambda _: reply)
    for name, value in ({"PIP_INDEX_URL": "http://{login}@{host}/{secret}/simple"} | environment).items():
        monkeypatch.setenv(name, value.format(login=LOGIN, host=host, secret=SECRET))
    caplog.set_level(logging.DEBUG)
    with pytest.raises(Unavailable, match=cause) as raised:
        ARCHIVE.load()
    shown, error = [caplog.text, *capsys.readouterr(), *map(str, recwarn)], raised.value
    while error:
        shown += traceback.TracebackException.from_exception(error).format()
        error = error.__context__
    assert SECRET not in "".join(shown)
    assert logging.getLogger("urllib3").isEnabledFor(logging.DEBUG)


@pytest.mark.parametrize(
    ("status", "environment"),
    [
        (401, {}),
        (200, {}),
        (200, {"HF_ENDPOINT": "http://me:[{secret}]@{host}"}),
        (407, {"http_proxy": "http://{login}@{host}"}),
    ],
)
def test_no_fault_of_the_hub_shows_a_secret(serve, tmp_path, status, environment):
    pytest.importorskip("huggingface_hub", reason="needs the models extra")
    host = serve(lambda _: (status, {"ETag": "a", "X-Repo-Commit": "a" * 40}, b"wrong"))
    given = {"HF_ENDPOINT": "http://{login}@{host}", "HF_HUB_OFFLINE": "0", "HF_HUB_VERBOSITY": "debug"} | environment
    given = {name: value.format(login=LOGIN, host=host, secret=SECRET) for name, value in given.items()}
    code = "import logging; logging.basicConfig(level=0); from earmark.models import clap; clap.WEIGHTS.install()"
    given |= {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_TOKEN": ""}
    run = subprocess.run([sys.executable, "-c", code], env=os.environ | given, capture_output=True, text=True)
    assert "Unavailable: laion/clap-htsat-fused is not installed" in run.stderr
    assert SECRET not in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("sent", "cause"), [(PAYLOAD[:999], "cut short"), (PAYLOAD[::-1], "SHA-256")], ids=["cut", "other"]
)
def test_a_bad_download_is_not_kept(served, sent, cause):
    weights, body = served
    body[0] = sent
    with pytest.raises(Unavailable, match=cause):
        weights.load()
    assert not list(weights.path.parent.iterdir())


def test_a_damaged_copy_is_fetched_again(served, caplog):
    weights, _ = served
    weights.load()
    weights.path.write_bytes(weights.path.read_bytes().replace(PAYLOAD[:256], bytes(256), 1))
    assert weights.load()["w"].tobytes() == PAYLOAD
    assert "damaged" in caplog.text


def test_offline_cs_is_null_and_the_rest_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path))
    chord_encoder.unload()
    (item,) = earmark.evaluate(compose(0), ref=compose(0)).items
    assert item["values"]["ca"] == 1
    assert "earmark models fetch chord-encoder" in item["missing"]["cs"]


def test_a_checkpoint_cannot_run_code():
    with pytest.raises(earmark.InputError, match="not plain data"):
        read_torch(pickle.dumps(print))


@pytest.mark.parametrize("zipped", [True, False])
def test_the_encoder_equals_torch_on_a_users_checkpoint(tmp_path, monkeypatch, zipped):
    torch = pytest.importorskip("torch", reason="needs torch")
    # Rounding has tests of its own, and here it could hide a small slip in the network.
    monkeypatch.setattr(chord_encoder, "RoundedMap", lambda weights: lambda rows, fine: rows @ weights.T)
    torch.manual_seed(0)
    gru, linear = torch.nn.GRU(36, 64, bidirectional=True, batch_first=True), torch.nn.Linear(128, 16)
    model = torch.nn.ModuleDict({"chd_encoder": torch.nn.ModuleDict({"gru": gru, "linear_mu": linear})})
    saved = io.BytesIO()
    torch.save(model.state_dict(), saved, _use_new_zipfile_serialization=zipped)
    (tmp_path / "full.pt").write_bytes(saved.getvalue())
    inputs, segments = torch.rand(3, 36), np.random.default_rng(0).integers(3, size=(30, 8))
    expected = linear(torch.cat(tuple(gru(inputs[torch.tensor(segments)])[1]), dim=1)).detach().numpy()
    assert chord_encoder.encode(segments, inputs.numpy(), str(tmp_path / "full.pt")) == pytest.approx(
        expected, abs=1e-5
    )

    kept = (tmp_path / "full.pt").stat()
    torch.nn.init.normal_(gru.weight_ih_l0)
    torch.save(model.state_dict(), tmp_path / "full.pt", _use_new_zipfile_serialization=zipped)
    os.utime(tmp_path / "full.pt", ns=(kept.st_atime_ns, kept.st_mtime_ns))
    expected = linear(torch.cat(tuple(gru(inputs[torch.tensor(segments)])[1]), dim=1)).detach().numpy()
    replaced = chord_encoder.encode(segments, inputs.numpy(), str(tmp_path / "full.pt"))
    assert replaced == pytest.approx(expected, abs=1e-5)

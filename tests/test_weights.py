import hashlib
import io
import pickle
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import earmark
from earmark.demo.midi import compose
from earmark.models import chord_encoder
from earmark.models.checkpoints import read_torch
from earmark.models.weights import Unavailable, Weights

PAYLOAD = bytes(range(256)) * 100


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Weights on a loopback server, and a list whose one entry is the body that it sends."""
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path))
    monkeypatch.delenv("EARMARK_OFFLINE")
    body = [PAYLOAD]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(PAYLOAD)))
            self.end_headers()
            self.wfile.write(body[0])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url, digest = f"http://127.0.0.1:{server.server_port}/w.bin", hashlib.sha256(PAYLOAD).hexdigest()
        yield Weights("w", "", "MIT", url, digest, lambda data: {"w": np.frombuffer(data, np.uint8)}), body
        server.shutdown()


@pytest.mark.parametrize(
    ("sent", "cause"), [(PAYLOAD[:999], "cut short"), (PAYLOAD[::-1], "SHA-256")], ids=["cut", "other"]
)
def test_a_bad_download_is_not_kept(served, sent, cause):
    weights, body = served
    body[0] = sent
    with pytest.raises(Unavailable, match=cause):
        weights.load()
    assert not list(weights.path.parent.iterdir())


def test_a_damaged_copy_is_fetched_again(served, capsys):
    weights, _ = served
    weights.load()
    weights.path.write_bytes(weights.path.read_bytes().replace(PAYLOAD[:256], bytes(256), 1))
    assert weights.load()["w"].tobytes() == PAYLOAD
    assert "damaged" in capsys.readouterr().err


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
def test_the_encoder_equals_torch_on_a_users_checkpoint(tmp_path, zipped):
    torch = pytest.importorskip("torch", reason="needs torch")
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

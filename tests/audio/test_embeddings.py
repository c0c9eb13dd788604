import hashlib
import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import DATA, needs_data

import earmark
from earmark.audio import embeddings
from earmark.audio.clip import Clip
from earmark.audio.embeddings import CLAP, VGGISH, check_vggish, clap_text
from earmark.audio.readers import read
from earmark.core.cache import bypassed
from earmark.core.errors import Unavailable, Undefined, UsageError
from earmark.core.option import Settings
from earmark.models import clap, device, precision, vggish

EXTRA = "needs the models extra"
EXACT = {"clap_precision": "float32", "level": "raw", "device": "cpu"}
needs_clap = pytest.mark.skipif(not clap.WEIGHTS.installed(), reason="needs `earmark models fetch clap`")


def sound(seconds, rate=48_000, seed=0):
    random, times = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    tone = np.sin(2 * np.pi * random.uniform(100, 900) * times * (1 + times / 9)) * np.sin(3 * times) ** 2
    return (0.4 * tone + 0.02 * random.standard_normal(len(times))).astype(np.float32)


@pytest.fixture(autouse=True)
def nothing_located():
    yield
    vggish._identify.cache_clear()


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason=EXTRA)


@pytest.fixture(scope="module")
def transformers(torch):
    return pytest.importorskip("transformers", reason="compares with transformers")


@pytest.fixture(scope="module")
def tiny(torch, transformers, tmp_path_factory):
    """The folder of a small, random, unfused CLAP in the older weights format, and the model itself."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    folder = tmp_path_factory.mktemp("clap")
    torch.manual_seed(0)
    text = {"vocab_size": 8, "hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3}
    audio = {"patch_embeds_hidden_size": 8, "hidden_size": 64, "depths": [2, 2, 3, 2], "enable_fusion": False}
    audio["num_attention_heads"] = [1, 2, 2, 4]
    model = transformers.ClapModel(transformers.ClapConfig(text_config=text, audio_config=audio)).eval()
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.config.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    transformers.ClapFeatureExtractor(truncation="rand_trunc", frequency_min=50).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "jazz": 4}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder), model


def from_transformers(torch, transformers, folder, model, samples):
    extractor = transformers.ClapFeatureExtractor.from_pretrained(folder)
    mel = extractor(samples, sampling_rate=48_000, return_tensors="pt")["input_features"]
    with torch.no_grad():
        pooled = model.audio_model(input_features=mel, is_longer=torch.tensor([[False]])).pooler_output
        return unit(model.audio_projection(pooled))


def text_from_transformers(torch, model, ids):
    with torch.no_grad():
        return unit(model.text_projection(model.text_model(torch.tensor([ids])).pooler_output))


def unit(rows):
    return (rows[0] / rows[0].norm()).numpy()


@pytest.mark.parametrize(
    ("seconds", "starts"),
    [(10, [0]), (10.02, [0]), (10.5, [0]), (11, [0, 1]), (20.3, [0, 10]), (25, [0, 7.5, 15]), (30, [0, 10, 20])],
)
def test_clap_windows_are_whole_and_evenly_spaced(seconds, starts):
    samples = sound(seconds)
    windows = list(embeddings._windows(Clip.from_samples(samples, 48_000), 48_000, 10))
    np.testing.assert_array_equal(windows, [samples[int(start * 48_000) :][:480_000] for start in starts])


@pytest.mark.parametrize("seconds", [0.1, 3.3, 10])
def test_another_checkpoint_equals_transformers(torch, transformers, tiny, seconds):
    samples = sound(seconds)
    found = CLAP.of(Clip.from_samples(samples, 48_000), clap_model=tiny[0], **EXACT)
    assert (found.shape, found.dtype) == ((1, 512), np.float32)
    np.testing.assert_allclose(found[0], from_transformers(torch, transformers, *tiny, samples), atol=2e-6)


@pytest.mark.parametrize(
    ("text", "ids"),
    [("", []), ("hot jazz", [3, 4]), ("\ud800", [3]), ("jazz " * 50_000, [4] * 510)],
    ids=["empty", "plain", "surrogate", "long"],
)
def test_text_equals_transformers(torch, tiny, text, ids):
    expected = text_from_transformers(torch, tiny[1], [0, *ids, 2])
    np.testing.assert_allclose(clap_text(text, clap_model=tiny[0], device="cpu"), expected, atol=2e-6)


@needs_clap
@needs_data
def test_the_default_checkpoint_equals_transformers_on_music(torch, transformers):
    from tokenizers import Tokenizer

    folder = clap.WEIGHTS.path
    model = transformers.ClapModel.from_pretrained(folder).eval()
    for collection in ("hyperrogue", "librosa", "openmsx_rendered"):
        samples = next(embeddings._windows(read(min((DATA / "audio" / collection).glob("*.ogg"))), 48_000, 10)).copy()
        clip = Clip.from_samples(samples, 48_000)
        expected = from_transformers(torch, transformers, folder, model, samples)
        np.testing.assert_allclose(CLAP.of(clip, **EXACT)[0], expected, atol=1e-5)
        assert CLAP.of(clip, **EXACT | {"clap_precision": "bfloat16"})[0] @ expected > 0.9999
    text = "An audio of happy jazz music"
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    np.testing.assert_allclose(clap_text(text, device="cpu"), text_from_transformers(torch, model, ids), atol=1e-5)
    assert CLAP(Settings(**EXACT)) == "laion/clap-htsat-fused:91a4ef02:float32"


@pytest.mark.parametrize(("is_fast", "saved_as"), [(True, "bfloat16"), (False, "float32")])
def test_statistics_keep_their_precision_on_another_processor(tiny, monkeypatch, tmp_path, is_fast, saved_as):
    clips = [(sound(1, seed=seed), 48_000) for seed in range(2)]
    options = {"only": "fad_clap", "clap_model": tiny[0], "device": "cpu", "jobs": 1}
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: is_fast)
    earmark.save_statistics(clips, tmp_path / "ref.npz", **options)
    monkeypatch.setattr(precision, "cpu_has_bfloat16", lambda: not is_fast)
    report = earmark.evaluate(clips, ref_stats=tmp_path / "ref.npz", **options)
    assert report.signature.endswith(saved_as)
    assert report.sets["fad_clap"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("lacks", ["cpu_has_bfloat16", "_has_onednn"])
def test_bfloat16_runs_on_any_processor(torch, monkeypatch, lacks):
    from earmark.models import inference

    monkeypatch.setattr(inference, lacks, lambda: False)
    weight, bias, x = torch.randn(8, 4).bfloat16(), torch.randn(8).bfloat16().float(), torch.randn(3, 4)
    expected = x.bfloat16().float() @ weight.float().T + bias
    torch.testing.assert_close(inference.Linear(weight, bias)(x), expected.bfloat16())


def test_the_callers_torch_settings_neither_matter_nor_change(torch, tiny, monkeypatch, tmp_path):
    def embed(seed):
        return CLAP.of(Clip.from_samples(sound(2, seed=seed), 48_000), clap_model=tiny[0], device="cpu")

    def settings():
        return torch.get_num_threads(), torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32

    alone, threads, random = [embed(seed) for seed in range(4)], torch.get_num_threads(), torch.get_rng_state()
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path))
    torch.set_num_threads(3)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu"), torch.device("meta"), ThreadPoolExecutor(3) as pool:
            np.testing.assert_array_equal([embed(0), *pool.map(embed, range(1, 4))], alone)
        assert settings() == (3, "medium", True)
    finally:
        torch.set_num_threads(threads)
        torch.set_float32_matmul_precision("highest")
    assert torch.equal(torch.get_rng_state(), random)


def test_a_cache_hit_needs_no_torch_and_goes_by_content(tiny, tmp_path):
    samples = sound(1)
    np.save(tmp_path / "samples.npy", samples)
    expected = CLAP.of(Clip.from_samples(samples, 48_000), clap_model=tiny[0]) @ clap_text("a", clap_model=tiny[0])
    script = """
import sys, numpy
from earmark.audio.embeddings import *
clip, model = Clip.from_samples(numpy.load(sys.argv[1]), 48_000), sys.argv[2]
CLAP(Settings(clap_model=model))
print((CLAP.of(clip, clap_model=model) @ clap_text("a", clap_model=model)).item(), "torch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "samples.npy", tiny[0]], text=True)
    assert (float(printed.split()[0]), printed.split()[1]) == (pytest.approx(expected.item()), "False")
    other = CLAP.of(Clip.from_samples(samples, 44_100), clap_model=tiny[0]) @ clap_text("a", clap_model=tiny[0])
    assert other != expected


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_gpu_gets_full_batches_across_clips(torch, tiny, monkeypatch, jobs):
    """The CPU stands in for the GPU."""
    from earmark.models import clap_towers, inference

    clips = [Clip.from_samples(sound(1 + 10 * (seed % 2), seed=seed), 48_000) for seed in range(22)]
    options = {"only": "clap_score", "caption": "a", "clap_model": tiny[0], "clap_precision": "float32", "jobs": jobs}
    with bypassed():
        alone = earmark.evaluate([replace(clip) for clip in clips], **options | {"jobs": 1}).to_frame()["clap_score"]
    tower, real_rows = clap_towers.AudioTower(clap.locate(tiny[0]), "float32", "cpu"), []
    network = inference.Network(
        lambda mel: real_rows.append((len(mel), len(mel.unique(dim=0)))) or tower(mel), "cpu", 16
    )
    network.batch = 16
    monkeypatch.setattr(clap_towers, "audio_tower", lambda *_: network)
    monkeypatch.setattr(device, "resolve", lambda _: "cuda:0")
    np.testing.assert_allclose(earmark.evaluate(clips, **options).to_frame()["clap_score"], alone, atol=1e-6)
    assert real_rows == [(16, 16), (16, 16), (16, 1)]


def test_threads_build_one_copy(torch):
    from earmark.models.inference import one_copy

    start, model = threading.Barrier(4), one_copy(lambda _: time.sleep(0.01) or object())
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: (start.wait(), model("cpu"))[1], range(4)))) == 1


def test_devices(monkeypatch):
    assert not device.on_gpu("CPU")
    with pytest.raises(UsageError, match="choose from"):
        device.on_gpu("gpu")
    monkeypatch.setattr(device, "find_spec", lambda _: None)
    assert not device.on_gpu("auto")
    for prepare in (CLAP, VGGISH):
        with pytest.raises(Unavailable, match=r"needs torch.*\[models\]"):
            prepare(Settings())


def test_an_absent_gpu_is_refused(torch):
    with pytest.raises(UsageError, match="torch finds"):
        device.on_gpu("cuda:99")


def test_missing_or_wrong_weights_say_what_to_do(torch, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path))
    for prepare, name in ((CLAP, "clap"), (VGGISH, "vggish")):
        with pytest.raises(Unavailable, match=f"downloads are off.*earmark models fetch {name}"):
            prepare(Settings())
    for model, cause in ((tmp_path, "no config.json"), (tmp_path / "absent", "neither a folder")):
        with pytest.raises(UsageError, match=cause):
            CLAP(Settings(clap_model=str(model)))
    torch.save({"other": torch.ones(1)}, tmp_path / "other.pth")
    for name, cause in (("other.pth", "not a VGGish checkpoint"), ("absent", "no such file")):
        with pytest.raises(UsageError, match=cause):
            VGGISH(Settings(vggish_weights=str(tmp_path / name)))


def test_clap_is_fetched_once_pinned_and_repaired(torch, monkeypatch, tmp_path):
    hub, asked = pytest.importorskip("huggingface_hub", reason=EXTRA), []
    served = {name: json.dumps(name).encode() for name in clap._PINNED}

    def download(_, name, revision, local_dir, force_download):
        local_dir.mkdir(exist_ok=True)
        if force_download or not (local_dir / name).exists():
            asked.append((name, revision))
            (local_dir / name).write_bytes(served[name])

    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path))
    monkeypatch.setenv("EARMARK_OFFLINE", "0")
    with pytest.raises(Unavailable, match="not the pinned one"):
        clap.WEIGHTS.install()
    for name, data in served.items():
        monkeypatch.setitem(clap.WEIGHTS.pins, name, hashlib.sha256(data).hexdigest())
    clap.WEIGHTS.install()
    assert asked == 2 * [(name, clap.REVISION) for name in served]
    (source := clap.WEIGHTS.path).joinpath("model.safetensors").write_bytes(b"cut")
    with pytest.raises(Unavailable, match="damaged"):
        clap.WEIGHTS.verify()
    clap.WEIGHTS.install()
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path / "elsewhere"))
    clap.WEIGHTS.install(source)
    assert (len(asked), clap.WEIGHTS.verify()) == (9, "checksums match")


@pytest.mark.parametrize("revision", [clap.REVISION, "f" * 40])
@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_copy_in_the_hubs_cache_is_used_where_it_lies(torch, monkeypatch, tmp_path, revision, offline):
    hub = pytest.importorskip("huggingface_hub", reason=EXTRA)
    repository = tmp_path / "hub" / "models--laion--clap-htsat-fused"
    for folder in (snapshot := repository / "snapshots" / revision, repository / "refs"):
        folder.mkdir(parents=True)
    (repository / "refs" / "main").write_text(revision)
    for name in clap._PINNED:
        (snapshot / name).write_text(name)
        monkeypatch.setitem(clap.WEIGHTS.pins, name, hashlib.sha256(name.encode()).hexdigest())
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: pytest.fail("a second copy was asked for"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("EARMARK_OFFLINE", offline)
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path / "models"))
    clap.WEIGHTS.install()
    assert (clap.WEIGHTS.path, clap.WEIGHTS.verify()) == (snapshot, "checksums match")
    assert not (tmp_path / "models").exists()
    (snapshot / "model.safetensors").write_text("cut")
    with pytest.raises(Unavailable, match="downloads are off"):
        clap.WEIGHTS.install()
    assert (snapshot / "model.safetensors").read_text() == "cut"


def test_a_replaced_clap_folder_is_read_again(torch, tiny, tmp_path):
    folder = shutil.copytree(tiny[0], tmp_path / "clap")

    def embedding():
        return CLAP.of(Clip.from_samples(sound(1), 48_000), clap_model=str(folder), device="cpu")

    label, before = clap.locate(str(folder)).label, embedding()
    state = torch.load(folder / "pytorch_model.bin")
    for name in ("audio_projection.linear2.weight", "audio_projection.linear2.bias"):
        state[name] = -state[name]
    torch.save(state, folder / "pytorch_model.bin")
    assert clap.locate(str(folder)).label != label
    np.testing.assert_allclose(embedding(), -before, atol=1e-6)


def test_a_replaced_vggish_file_gets_another_label(torch, monkeypatch, tmp_path):
    monkeypatch.setattr(vggish, "SHAPES", {"layer": (2,)})
    labels = set()
    for value in (0.0, 1.0):
        torch.save({f"layer.{part}": torch.full((2,), value) for part in ("weight", "bias")}, tmp_path / "v.pth")
        labels.add(vggish.identify(str(tmp_path / "v.pth")))
    assert len(labels) == 2


def test_activations_are_not_fused_on_arm(torch, monkeypatch):
    from earmark.models.inference import Linear

    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    weight, bias, x = torch.randn(8, 4), torch.randn(8), torch.randn(3, 4)
    layer = Linear(weight, bias, "gelu")
    assert not layer.fused
    torch.testing.assert_close(layer(x), torch.nn.functional.gelu(x @ weight.T + bias))


@pytest.fixture(scope="module")
def peer(torch, tmp_path_factory):
    """A checkpoint of random weights, and torchvggish's front end and network (less its last ReLU) with them."""
    package = pytest.importorskip("torchvggish.torchvggish", reason="compares with torchvggish")
    from torchvggish.vggish_input import waveform_to_examples

    torch.manual_seed(0)
    model, path = package._vgg().eval(), tmp_path_factory.mktemp("vggish") / "random.pth"
    for parameter in model.parameters():
        parameter.data *= 6**0.5  # Keeps the signal's size, so that the input decides the output.
    torch.save(model.state_dict(), path)
    model.embeddings[-1] = torch.nn.Identity()
    yield str(path), lambda *parts: model(torch.cat([waveform_to_examples(p, 16_000) for p in parts])).detach().numpy()
    path.unlink()


def test_vggish_equals_torchvggish(peer):
    def embed(samples, protocol):
        clip = Clip.from_samples(samples, 16_000)
        return VGGISH.of(clip, fad_protocol=protocol, vggish_weights=peer[0], device="cpu")

    for samples in (sound(9.7, 16_000), sound(1, 16_000) / 50):
        level = samples / max(0.1, samples.max())
        expected = peer[1](*(level[at : at + 16_000] for at in range(0, len(samples) - 15_999, 8000)))
        np.testing.assert_allclose(embed(samples, "google"), expected, atol=1e-4, strict=True)
    for samples in (sound(3, 16_000) * 3, sound(0.1, 16_000)):
        stored = np.pad(np.rint(samples * 32768).clip(-32768, 32767) / 32768, (0, max(0, 16_000 - len(samples))))
        found = embed(samples, "fadtk")
        np.testing.assert_allclose(found, peer[1](stored), atol=1e-4, rtol=2**-11, strict=True)
        assert (found == found.astype(np.float16)).all()
    with pytest.raises(Undefined, match="shorter than"):
        embed(sound(0.99, 16_000), "google")


def test_the_sine_check_tells_weights_apart(peer, monkeypatch, tmp_path):
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path))
    monkeypatch.setattr(vggish, "WEIGHTS", replace(vggish.WEIGHTS, sha256=""))
    vggish.WEIGHTS.install(Path(peer[0]))
    with pytest.raises(Unavailable, match="the sine check gave"):
        check_vggish()
    expected = peer[1](np.sin(2 * np.pi * 1000 * np.arange(48_000) / 16_000))
    monkeypatch.setattr(embeddings, "_SINE_MEAN", expected.mean())
    monkeypatch.setattr(embeddings, "_SINE_DEVIATION", expected.std())
    assert "passes" in check_vggish()
    vggish.WEIGHTS.path.unlink()

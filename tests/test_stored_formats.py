"""Files that a released earmark wrote. Add one for each new format; never rewrite these."""

import json
import zipfile

import numpy as np
import pytest
from support import ROOT, needs_weights

import earmark
from earmark.chart import demo as chart_demo
from earmark.core.evidence import read_studies
from earmark.inputs.statistics_file import settings_of
from earmark.kinds import load_kind
from earmark.midi.demo import compose

FORMATS = ROOT / "tests" / "formats"


@pytest.mark.parametrize(
    ("result", "name"),
    [
        (earmark.Report, "report-1.json"),
        (earmark.Report, "report-1-v0.2/report.json"),
        (earmark.Comparison, "comparison-1.json"),
        (earmark.Comparison, "comparison-1-v0.2.json"),
        (earmark.Audit, "audit-1.json"),
        (earmark.Audit, "audit-1-v0.2.json"),
        (earmark.Sweep, "sweep-1.json"),
        (earmark.Agreement, "agreement-1.json"),
    ],
)
def test_results_open_whole(result, name, tmp_path):
    loaded = result.load(FORMATS / name)
    assert loaded.to_dict().items() >= json.loads((FORMATS / name).read_text()).items()
    loaded.save(tmp_path)
    assert loaded.signature in repr(loaded).replace("\n|", "|")


def test_the_items_of_a_saved_report_go_with_it(tmp_path):
    earmark.Report.load(FORMATS / "report-1-v0.2").save(tmp_path)
    script = "report_files/items-0.js"
    assert (tmp_path / script).read_text() == (FORMATS / "report-1-v0.2" / script).read_text()


@pytest.mark.parametrize("name", ["calibration-1.json", "calibration-1-v0.2.json"])
def test_a_calibration_opens_whole(name):
    assert earmark.Calibration.load(FORMATS / name).to_dict() == json.loads((FORMATS / name).read_text())


def test_a_calibration_keeps_its_model_of_naturalness():
    score = earmark.Scorer("naturalness", calibration=FORMATS / "calibration-1-v0.2.json")
    assert score(compose(30, 8))["naturalness"] == pytest.approx(0.9559, abs=1e-3)


def test_a_file_of_listeners_opens_whole():
    file = FORMATS / "listeners-1.json"
    assert read_studies(file) == json.loads(file.read_text())["studies"] != {}


def test_reference_statistics_open_whole():
    report = earmark.evaluate(
        [compose(seed, 4) for seed in range(8)], ref_stats=FORMATS / "statistics-1.npz", only="sets"
    )
    assert report.set_sizes["frechet"] == report.set_sizes["feature_kl"] == {"generated": 8, "reference": 8}
    assert report.sets["frechet"] == 0


def test_statistics_of_format_2_open_whole():
    pieces = [compose(seed, 4) for seed in range(6)]
    report = earmark.evaluate(pieces, ref_stats=FORMATS / "statistics-2.npz", only="frechet,naturalness")
    assert (report.sets["frechet"], report.summary["naturalness"]["n"]) == (pytest.approx(0, abs=1e-3), 6)


def test_chart_statistics_keep_the_embedding_that_made_them():
    charts = [chart_demo.compose(seed) for seed in range(8)]
    report = earmark.evaluate(charts, ref_stats=FORMATS / "statistics-1-chart.npz", only="frechet")
    assert report.sets["frechet"] == pytest.approx(0, abs=1e-6)
    assert "|embedding:profile" in report.signature


def hum(seed):
    time, hiss = np.arange(32_000) / 16_000, np.random.default_rng(seed).normal(0, 0.002, 32_000)
    return 0.05 * np.sin(2 * np.pi * 200 * (seed + 1) * time * (1 + time / 9)) + hiss, 16_000


@needs_weights("clap")
def test_audio_statistics_keep_the_level_that_made_them():
    pytest.importorskip("torch", reason="needs the models extra")
    clips, options = [hum(seed) for seed in range(3)], {"ref_stats": FORMATS / "statistics-1-audio.npz", "jobs": 1}
    report = earmark.evaluate(clips, only="fad_clap", **options)
    assert report.sets["fad_clap"] == pytest.approx(0, abs=1e-6)
    assert "|level:raw|" in report.signature
    report = earmark.evaluate(clips, only="fad_clap", level="peak", **options)
    assert report.sets["fad_clap"] is None
    assert "was made with level:raw" in report.sets_missing["fad_clap"]


def test_audio_statistics_keep_their_fad_protocol(tmp_path):
    arrays = {"vggish_windows": {"recipe": "fad_protocol:fadtk|vggish:10086976:fadtk:float32", "ids": [], "songs": []}}
    with zipfile.ZipFile(tmp_path / "old.npz", "w") as archive:
        archive.writestr("earmark.json", json.dumps({"statistics": 1, "kind": "audio", "arrays": arrays}))
    assert settings_of(tmp_path / "old.npz", load_kind("audio")) == {"level": "raw", "fad_protocol": "fadtk"}


@pytest.mark.parametrize("kind", ["midi", "chart", "audio"])
def test_indexes_of_format_1_open_whole(kind, example):
    song = min((example(kind) / "reference").iterdir())
    report = earmark.evaluate(song, train=FORMATS / f"index-1-{kind}.npz", only="length")
    assert (report.items[-1]["copy"]["source"], report.items[-1]["copy"]["flagged"]) == (report.items[-1]["id"], True)

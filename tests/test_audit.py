import dataclasses
import zlib
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from support import DATA, needs_data, run_json

import earmark
from earmark.analysis.audit import _spearman
from earmark.audio import corruptions as audio_faults
from earmark.audio import demo as audio
from earmark.chart import demo as chart
from earmark.core.option import EMBEDDING
from earmark.core.registry import DECLARED
from earmark.midi import demo as midi

PIECES = [midi.compose(seed, bars=8) for seed in range(20)]
PLUGIN = """
import earmark

@earmark.metric("midi", direction="higher")
def note_count(piece):
    return len(piece.start)

@earmark.corruption("midi", doses=(0.9, 0.7, 0.5))
def cut_short(piece, share):
    keep = piece.start < share * piece.start[-1]
    return earmark.Piece.from_notes(piece.start[keep], piece.end[keep], piece.pitch[keep])
"""


def verdict_on(function, direction="higher", **options):
    earmark.metric("midi", name="mine", direction=direction)(function)
    result = earmark.audit(PIECES, only="mine", corruptions="dropped_notes", jobs=1, **options)
    (test,) = result.tests
    return test["verdict"], test["effect"], [row["control"] for row in result.controls if not row["passed"]]


def test_the_engine_can_fail():
    assert verdict_on(lambda piece: len(piece.start)) == ("supported", "detects", [])
    assert verdict_on(lambda piece: 0.1) == ("contradicted", "blind", [])
    assert verdict_on(lambda piece: len(piece.start), "lower") == ("contradicted", "rewards", [])
    assert verdict_on(lambda piece: (piece.end - piece.start).sum()) == ("inconclusive", "detects", ["resolution"])


def test_verdicts_do_not_depend_on_scale():
    assert verdict_on(lambda piece: 1e-20 * len(piece.start)) == ("supported", "detects", [])
    assert verdict_on(lambda piece: 1e-20 * len(piece.start) / piece.resolution)[2] == ["resolution"]


def test_careless_declarations_spoil_no_verdict():
    @earmark.corruption("midi", np.arange(1, 4))
    def lowered(piece, dose):
        return dataclasses.replace(piece, pitch=piece.pitch - dose)

    @earmark.corruption("midi", (1, 2, 3))
    def in_place(piece, dose):
        piece.pitch[:] -= dose
        return piece

    earmark.metric("midi", name="height", direction="higher")(lambda piece: piece.pitch.mean())
    earmark.control("midi", name="broken")(lambda piece: 1 / 0)
    result = earmark.audit(PIECES, only="height", corruptions=[in_place, lowered], jobs=1)
    assert ["read-only" in entry["reason"] for entry in result.excluded if entry["name"] == "in_place"] == [True]
    (test,) = (test for test in result.tests if test["corruption"] == "lowered")
    assert (test["contrast"], test["reason"]) == (pytest.approx(-3), "it fails the broken control")
    earmark.metric("midi", name="height", direction="higher", catches="droped_notes")(lambda piece: 0)
    with pytest.raises(earmark.UsageError, match="did you mean 'dropped_notes'"):
        earmark.audit(PIECES, only="height")


def test_noise_is_almost_never_supported():
    def noise(salt):
        return lambda piece: np.random.default_rng([salt, zlib.crc32(piece.pitch.tobytes())]).random()

    assert sum(verdict_on(noise(salt), replicates=1)[0] == "supported" for salt in range(40)) <= 2


def test_variants_that_cannot_be_made_are_counted():
    one_bar = [midi.compose(seed, bars=1) for seed in range(4)]
    result = earmark.audit(PIECES + one_bar, only="note_f1", corruptions="bar_loop", jobs=1)
    assert result.excluded[0]["variants"] == 4 * 3 * 5
    assert (result.tests[0]["verdict"], result.tests[0]["songs"]) == ("inconclusive", 20)


def test_dose_correlation_equals_scipys():
    curves = np.random.default_rng(0).integers(3, size=(50, 4, 1)).astype(float)
    expected = [spearmanr(curve, (0, 0.5, 0.5, 1)).statistic if np.ptp(curve) else 0 for curve in curves[..., 0]]
    assert _spearman(curves, (0, 0.5, 0.5, 1), np.zeros((50, 1)))[:, 0] == pytest.approx(expected)


def test_a_plugin_runs_on_workers_with_the_same_result(example, tmp_path, capsys, monkeypatch):
    (tmp_path / "my_audit_plugin.py").write_text(PLUGIN)
    command = (
        "audit",
        example("midi") / "reference",
        "--plugin",
        tmp_path / "my_audit_plugin.py",
        "--only",
        "note_count,pd",
    )
    results = []
    for jobs in (1, 2):
        monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / str(jobs)))
        results.append(run_json(capsys, *command, "--replicates", 2, "--jobs", jobs))
    assert results[0] == results[1]
    verdicts = {(test["corruption"], test["metric"]): test["verdict"] for test in results[0][1]["tests"]}
    assert (verdicts["cut_short", "note_count"], verdicts["wrong_notes", "note_count"]) == ("supported", "contradicted")


def with_drums(piece):
    kicks = np.arange(0, piece.end.max(), 480)
    columns = (piece.start, kicks), (piece.end, kicks + 60), (piece.pitch, np.full(len(kicks), 36))
    return earmark.Piece.from_notes(*map(np.concatenate, columns), program=[0] * len(piece.start) + [128] * len(kicks))


@pytest.mark.parametrize(
    ("kind", "corpus", "only"),
    [
        ("midi", lambda: list(map(with_drums, PIECES[:6])), "ca,ook,che,rhythm,quality,notes,bars,distribution"),
        ("chart", lambda: [chart.compose(seed, bars=16) for seed in range(12)], None),
        ("audio", lambda: [audio.render(seed, bars=1) for seed in range(5)], "melody,dynamics"),
    ],
)
def test_every_fault_runs_and_every_control_passes(kind, corpus, only):
    result = earmark.audit(corpus(), only=only, replicates=1, jobs=1)
    assert (result.problems, result.excluded) == ([], [])
    assert all(row["passed"] for row in result.controls)
    # A taiko corpus cannot take the faults of lanes, which chart/test_lanes.py audits.
    assert {cell["corruption"] for cell in result.matrix if np.ptp(cell["curve"] if cell["songs"] else 0)} == {
        name for name, fault in DECLARED[kind].corruptions.items() if ".lanes." not in fault.function.__module__
    }


def test_a_pitch_shift_keeps_the_time_and_a_drift_keeps_the_pitch():
    def peak(clip):
        return np.abs(np.fft.rfft(clip.source)).argmax() / clip.seconds

    tone = earmark.Clip.from_samples(np.sin(2 * np.pi * 440 * np.arange(44_100) / 22_050), 22_050)
    assert peak(audio_faults.pitch_shift(tone, 1)) == pytest.approx(466.16, abs=1)
    assert peak(audio_faults.tempo_drift(tone, 0.1)) == pytest.approx(440, abs=1)
    cut = replace(tone, source=tone.source * (np.arange(44_100) < 22_050))
    assert np.flatnonzero(np.abs(audio_faults.pitch_shift(cut, 1).source) > 0.3)[-1] == pytest.approx(22_050, abs=700)


@pytest.mark.parametrize("kind", ["midi", "audio"])
def test_the_evidence_backs_each_direction_and_covers_each_fault(kind):
    caught = defaultdict(set)
    for metric in earmark.metrics(kind):
        # The stored audit had neither VGGish's weights nor a chosen audio embedding.
        if metric.direction and metric.name != "fad" and (kind != "audio" or EMBEDDING not in metric.options):
            assert set(metric.catches) & set(metric.findings["detects"]), metric.name
            caught[kind].update(metric.findings["detects"])
    earmark.kinds.KINDS[kind].declare_faults()
    assert caught[kind] == set(DECLARED[kind].corruptions)


def test_a_metric_that_rewards_a_fault_is_no_target(capsys):
    from earmark.cli.main import main

    main(["metrics", "transition_familiarity"])
    assert "no target: gamed by loop_collapse, bland_rewrite" in capsys.readouterr().out


@needs_data
def test_the_papers_audit_replicates():
    metrics = "clean_rate,timing_p99_ms,on_grid,phase_offset_ms,transition_familiarity,repetition_typicality"
    metrics += ",note_rate_typicality,density_spike,perplexity,self_similarity"
    faults = "jitter,sparse_errors,shift,type_shuffle,loop_collapse,bland_rewrite,density_scale,bursts,bar_shuffle"
    result = earmark.audit(DATA / "charts" / "opentaiko" / "songs", only=metrics, corruptions=faults)
    cell = {(cell["corruption"], cell["metric"]): cell for cell in result.matrix}
    assert [test["verdict"] for test in result.tests] == ["supported"] * 10
    assert max(row["max_difference"] for row in result.controls) < 1e-9
    assert cell["sparse_errors", "on_grid"]["dose_rho"] <= -0.9
    assert cell["bland_rewrite", "perplexity"]["effect"] == "falls"
    assert cell["loop_collapse", "self_similarity"]["effect"] == "rises"

"""Verdicts that a listener would not give, each on systems made here."""

import re

import numpy as np
import pytest
from support import run_json

import earmark
from benchmarks import gallery
from earmark.audio.demo import render
from earmark.chart import demo as charts
from earmark.midi import corruptions
from earmark.midi.demo import compose

NOTHING = earmark.Piece.from_notes([], [], [])


def songs(make, count=24):
    return {f"s{seed:02}": make(seed) for seed in range(count)}


def changed(system, change):
    return {name: change(item) for name, item in system.items()}


def verdicts(baseline, system, ref, **options):
    result = earmark.compare({"a": baseline, "b": system}, ref=ref, jobs=1, **options)
    return {test["metric"]: test["verdict"] for test in result.tests}, result


def hits(chart, times, kept=slice(None)):
    return earmark.Chart.from_hits(times, chart.types[kept], course=chart.course)


HUMAN, HONEST = songs(compose), songs(lambda seed: compose(seed, slips=0.2))
CHARTS = songs(lambda seed: charts.compose(seed, bars=24), 12)


@pytest.mark.parametrize(
    ("kind", "make", "count", "options"),
    [
        ("midi", compose, 16, {}),
        ("chart", lambda seed: charts.compose(seed, bars=24), 16, {}),
        ("audio", render, 8, {"only": "melody,dynamics,level"}),
    ],
)
def test_no_failing_generator_is_better_and_each_is_named(kind, make, count, options):
    found = gallery.outcomes(kind, [make(seed) for seed in range(count)], jobs=1, **options)
    assert {name: outcome for name, outcome in found.items() if outcome.better or not outcome.is_named} == {}


def test_a_metric_that_a_fault_improves_is_only_higher():
    found, result = verdicts(HONEST, HUMAN, HUMAN, only="note_f1,note_overlap,sim_chr")
    assert (found["note_f1"], found["sim_chr"]) == ("better", "higher")
    assert all(result.metrics[name]["gamed_by"] for name in ("note_overlap", "sim_chr"))
    assert "bar_shuffle" not in next(m for m in earmark.metrics("midi") if m.name == "sim_chr").findings["detects"]


def test_empty_files_lead_every_summary(tmp_path):
    partly = HUMAN | {f"s{seed:02}": NOTHING for seed in range(6)}
    report = earmark.evaluate(partly, ref=HUMAN, only="pce,note_f1")
    assert report.findings[0].startswith("6 of 24 items are empty. They are s00 (no notes), s01")
    assert repr(report).splitlines()[1].startswith("6 of 24 items are empty")
    page = report.to_html()
    assert '<li class="bad"><b>6 of 24 items are empty' in page
    assert 'class="good"' not in page
    assert page.count('<span class="chip worse">empty</span>') == 6
    assert "6 of 24 items are empty" in report.to_latex()
    assert verdicts(HONEST, partly, HUMAN, only="pce")[1].changes[0].startswith("In b, 6 of 24 items are empty")


@pytest.mark.parametrize("unpaired", [False, True])
@pytest.mark.parametrize("failed", [NOTHING, b"junk", None, corruptions.stopping_early(compose(0), 0.25)])
def test_a_lead_must_survive_the_worst_value_for_each_failure(failed, unpaired):
    """An item's value is its velocity, so that each system's values can be set."""

    @earmark.metric("midi", direction="higher")
    def skill(piece):
        if not len(piece.start):
            raise earmark.Undefined("no notes")
        return int(piece.velocity[0])

    def at(seed, value):
        piece = compose(seed)
        return earmark.Piece.from_notes(piece.start, piece.end, piece.pitch, velocity=[value] * len(piece.start))

    baseline = songs(lambda seed: at(seed, 10 if seed == 0 else 60 + seed % 3), 40)
    ahead = songs(lambda seed: at(seed, 68 + seed % 2), 40)
    ref = songs(compose, 40)
    options = {"only": "skill,pd", "unpaired": unpaired}
    assert verdicts(baseline, ahead, ref, **options)[0]["skill"] == "better"
    if unpaired and failed is not NOTHING and not isinstance(failed, bytes):
        return  # Without pairs, nothing is known to be missing or short.
    failing = {name: item for name, item in (ahead | dict.fromkeys(list(ahead)[-10:], failed)).items() if item}
    assert verdicts(baseline, failing, ref, **options)[0]["skill"] in ("higher", "unclear")
    assert verdicts(failing, baseline, ref, **options)[0]["skill"] in ("lower", "unclear")


def test_a_stray_note_hides_no_flaw():
    def with_one_more(piece, kept, pitch):
        start, end = (np.append(ticks[kept], ticks[-1]) for ticks in (piece.start, piece.end))
        return earmark.Piece.from_notes(start, end, np.append(pitch[kept], 72))

    piece = HUMAN["s00"]
    system = {
        "s00": with_one_more(piece, piece.start < 0.6 * piece.start[-1], piece.pitch),
        "s01": with_one_more(piece, slice(None), np.full(len(piece.start), 60)),
    }
    failures = earmark.evaluate(system, ref={"s00": piece, "s01": piece}, only="note_f1").failures
    assert [failure["cause"] for failure in failures] == ["cut short", "stuck on one note"]


def test_a_piece_whose_length_cannot_be_told_keeps_its_values():
    timeless = earmark.Piece.from_notes([0, 1, 2], [4, 5, 6], [60, 61, 62], tempos=[(0, 0)])
    report = earmark.evaluate(timeless, ref=HUMAN["s00"], only="pce,pd")
    assert (report.summary["pce"]["n"], report.problems) == (1, [])


def test_an_unreadable_reference_leads():
    _, result = verdicts(HONEST, HUMAN, dict.fromkeys(HUMAN, b"junk"), only="pce,frechet")
    assert result.changes[0].startswith("In a and b, 24 files of the reference cannot be read")


def test_one_failure_does_not_hide_a_large_lead():
    assert verdicts(HONEST, HUMAN | {"s00": NOTHING}, HUMAN, only="note_f1")[0]["note_f1"] == "better"


def test_a_flaw_that_both_systems_share_blinds_nothing():
    whole = songs(lambda seed: compose(seed, 64))
    assert verdicts(HONEST, HUMAN, whole, only="note_f1")[0]["note_f1"] == "better"


def test_wrong_pairs_are_at_chance_and_can_be_unpaired(tmp_path, capsys):
    for side, first in (("gen", 100), ("ref", 0)):
        (tmp_path / side).mkdir()
        for seed in range(24):
            earmark.midi.write(compose(first + seed), tmp_path / side / f"{seed}.mid")
    command = "eval", tmp_path / "gen", "--ref", tmp_path / "ref", "--only", "notes,ca,frechet"
    _, report = run_json(capsys, *command)
    assert report["summary"]["note_f1"]["chance"] == pytest.approx(report["summary"]["note_f1"]["mean"], abs=0.05)
    assert "at chance" in report["findings"][0]
    assert "--unpaired" in report["findings"][0]
    _, report = run_json(capsys, *command, "--unpaired")
    assert (report["findings"], report["summary"]["note_f1"]["n"], report["sets"]["frechet"] > 0) == ([], 0, True)
    honest = earmark.evaluate(HONEST, ref=HUMAN, only="note_f1")
    assert (honest.findings, honest.summary["note_f1"]["chance"] < 0.15) == ([], True)


def test_chance_needs_pairings_that_are_really_wrong(tmp_path):
    earmark.midi.write(compose(0), tmp_path / "ref.mid")
    (tmp_path / "gen").mkdir()
    for seed in range(8):
        earmark.midi.write(compose(0, slips=seed / 50), tmp_path / "gen" / f"{seed}.mid")
    (tmp_path / "rows.csv").write_text("file,reference\n" + "".join(f"{seed},ref.mid\n" for seed in range(8)))
    report = earmark.evaluate(tmp_path / "gen", manifest=tmp_path / "rows.csv", only="note_f1")
    assert ("chance" in report.summary["note_f1"], report.findings) == (False, [])


def test_the_reference_is_matched_to_the_generated_courses(tmp_path):
    for seed in range(12):
        oni, normal = (charts.compose(seed, course) for course in ("oni", "normal"))
        for folder, courses in (("all", (normal, oni)), ("oni", (oni,))):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / f"{seed}.tja").write_text(charts.as_tja(*courses))
    earmark.save_statistics(tmp_path / "all", tmp_path / "all.npz")
    for ref in ("all", "all.npz"):
        assert earmark.evaluate(tmp_path / "oni", ref=tmp_path / ref, only="frechet").sets["frechet"] == 0
    rate = earmark.evaluate(tmp_path / "oni", ref=tmp_path / "all", only="note_rate", calibration=False).summary
    assert rate["note_rate"]["reference"]["mean"] == pytest.approx(rate["note_rate"]["mean"])


def test_a_longer_system_wins_nothing_by_its_length():
    random = np.random.default_rng(0)
    excerpts = songs(lambda seed: compose(100 + seed, 8), 30)
    shuffled = songs(lambda seed: corruptions.bar_shuffle(compose(200 + seed, 48), 1, random), 30)
    found, result = verdicts(excerpts, shuffled, songs(lambda seed: compose(seed, 48), 30), unpaired=True)
    assert {"better", "nearer"}.isdisjoint(found.values())
    assert (found["frechet"], found["n_pitches_used"], found["n_bars"]) == ("not comparable",) * 2 + ("higher",)
    assert any(
        re.match(r"b's items are longer than a's: about \d{2,3}\.\d+ s against 1\d\.", line) for line in result.changes
    )


def test_no_clear_difference_says_what_was_measured():
    assert verdicts(HUMAN, HUMAN, None, only="harmony,rhythm")[1].changes[0] == (
        "No clear difference between b and a on 24 songs, in pitch, rhythm. "
        "Not measured: form, length, drums, instruments, velocity, pedalling."
    )


def test_a_steady_but_tiny_difference_is_negligible():
    def slower(piece):
        return earmark.Piece.from_notes(piece.start, piece.end, piece.pitch, tempos=[(0, piece.tempos[0][1] + 30)])

    assert verdicts(changed(HUMAN, slower), HUMAN, HUMAN, only="mean_ioi")[0] == {"mean_ioi": "negligible"}


@pytest.mark.parametrize("only", ["timing", "clean_rate"])
def test_random_notes_are_not_better_timed_than_a_late_chart(only):
    random = np.random.default_rng(0)
    late = changed(CHARTS, lambda chart: hits(chart, chart.times + 0.01))
    noise = changed(CHARTS, lambda chart: hits(chart, random.uniform(1, chart.times[-1], len(chart.times))))
    found, _ = verdicts(late, noise, CHARTS, only=only)
    assert (found["clean_rate"], found.get("on_grid", "worse")) == ("higher", "worse")
    assert "better" not in found.values()


def test_early_and_late_do_not_cancel():
    system = {name: hits(chart, chart.times + 0.03 * (-1) ** at) for at, (name, chart) in enumerate(CHARTS.items())}
    report = earmark.evaluate(system, ref=CHARTS, only="phase_offset_ms")
    entry = report.summary["phase_offset_ms"]
    assert (entry["mean"], entry["size"]["mean"], entry["sides"]) == (0, 30, {"early": 0.5, "late": 0.5})
    assert report.findings[0].startswith("6 of 12 items are early by about 30 ms, and 6 late by about 30 ms")
    assert "| 30 " in report.to_markdown()


def test_ten_songs_tell_human_timing_from_noise_among_all_metrics():
    random, ten = np.random.default_rng(0), dict(list(CHARTS.items())[:10])
    noise = changed(ten, lambda chart: hits(chart, random.uniform(1, chart.times[-1], len(chart.times))))
    assert verdicts(noise, ten, ten)[0]["on_grid"] == "better"
    assert all(0 < sum(m.primary for m in earmark.metrics(kind)) <= 6 for kind in ("midi", "chart", "audio"))


def test_far_from_the_reference_the_kernel_does_not_reward_spread():
    """An item's vector is its velocity. The baseline is far off and steady, and the system further off and erratic."""
    earmark.Embedding("velocity", "midi", 1, prepare=lambda piece: piece.velocity[:1])

    def at(velocities):
        return songs(lambda seed: earmark.Piece.from_notes([0] * 3, [9] * 3, [60, 64, 67], velocity=velocities[seed]))

    systems = [at([low + seed * step // 8 for seed in range(24)]) for low, step in ((30, 1), (50, 24), (10, 2))]
    found, _ = verdicts(*systems, only="kernel_distance", embedding="velocity", unpaired=True)
    assert found == {"frechet": "worse", "kernel_distance": "lower"}


def test_the_set_values_shown_are_the_ones_tested():
    _, result = verdicts(songs(lambda seed: compose(100 + seed, slips=0.3), 60), HONEST, HUMAN, only="frechet")
    first, second = (result.tested_sets[name]["frechet"] for name in "ab")
    assert second["mean"] - first["mean"] == pytest.approx(result.tests[0]["difference"])
    assert (first["n"], first["ci"][0] < first["mean"] < first["ci"][1]) == (24, True)
    assert "] n=24 |" in result.to_markdown()


def test_an_audit_starts_pair_metrics_from_an_imitation():
    faults = "one_note,reversed_bars"
    result = earmark.audit(HUMAN, only="note_f1,note_overlap,sim_chr,n_notes", corruptions=faults, replicates=1, jobs=1)
    cells = {(cell["corruption"], cell["metric"]): cell for cell in result.matrix}
    assert 0.3 < cells["one_note", "note_f1"]["curve"][0] < 0.8
    assert [cells["one_note", name]["effect"] for name in ("note_f1", "note_overlap")] == ["detects", "rewards"]
    assert cells["reversed_bars", "sim_chr"]["effect"] != "detects"
    assert {row["metric"] for row in result.cropped if row["moves"]} >= {"n_notes"}
    assert all(row["passed"] for row in result.controls)

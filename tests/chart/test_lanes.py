"""Games with lanes: their metrics, rules, faults and calibrations."""

import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from chart.samples import osu, sm
from support import DATA, needs_data

import earmark
from earmark import Chart, TimingMap
from earmark.chart import Shape, corruptions, from_lanes, read_charts, surroundings
from earmark.chart.demo import compose
from earmark.chart.features import tokens
from earmark.chart.flaws import flaw
from earmark.chart.lanes.corruptions import holds_dropped, lane_shuffle, mirror, one_lane
from earmark.chart.lanes.feet import footwork
from earmark.chart.lanes.rules import violations
from earmark.chart.play.rating import MOST_KEYS
from earmark.chart.view import scene_of
from earmark.core.errors import Inapplicable
from earmark.output.caveats import item_notes

pytestmark = pytest.mark.filterwarnings("error")
BARS = TimingMap.from_bars([(2 * bar, 4, 4) for bar in range(32)], end=64)
LANE_FAULTS = {"one_lane", "lane_shuffle", "holds_dropped"}


def walk(seed, keys=4, game="dance-single", course="dance-single-hard"):
    """A playable chart of bars that return, whose notes go from side to side, with some chords and holds."""
    random = np.random.default_rng(seed)
    notes, motifs = [], random.integers(2**30, size=8)
    for bar, motif in enumerate(map(np.random.default_rng, random.choice(motifs, 32))):
        for step in range(8):
            time, lane = 2 * bar + step / 4, motif.integers(keys // 2)
            lane = keys - 1 - lane if step % 2 else lane
            notes.append((time, lane, time + 0.2 * (motif.random() < 0.2)))
            notes += [(time, keys - 1 - lane, time)] * (motif.random() < 0.1)
    return from_lanes(*zip(*notes, strict=True), game=game, keys=keys, course=course, map=BARS)


def steps(panels, gap=0.25):
    return from_lanes(gap * np.arange(len(panels)), ["LDUR".index(panel) for panel in panels], game="dance-single")


def with_lanes(chart, order):
    return replace(chart, table=chart.objects._replace(lane=np.array(order)[chart.objects.lane]))


@pytest.fixture(scope="module")
def dance():
    return earmark.calibrate([walk(seed) for seed in range(100, 122)], jobs=1)


def test_rates_by_hand(one):
    values = earmark.Scorer("lanes")(one(sm("#BPMS:0=120;", "1000\n1000\n0201\n0000\n,\n0301\n0010\n00M0\n1000")))
    shares = np.array([3, 1, 1, 2]) / 7
    assert values == pytest.approx(
        {
            "lane_balance": -(shares @ np.log2(shares)) / 2,
            "jack_rate": 2 / 5,
            "chord_rate": 1 / 6,
            "hold_rate": 1 / 7,
            "crossover_rate": 1 / 5,
            "double_step_rate": 0,
        }
    )


def test_a_millisecond_splits_no_chord_and_makes_no_hold():
    values = earmark.Scorer("lanes")(from_lanes([0, 0.001, 1], [0, 1, 2], [0, 0, 1.001]))
    assert (values["chord_rate"], values["hold_rate"]) == (0.5, 0)
    assert "crossover_rate" not in values


@pytest.mark.parametrize(
    ("panels", "crossovers", "double_steps"),
    [("LRLRLDUR", 0, 0), ("LDRDL", 1, 0), ("LLRRDL", 1, 0), ("LRLRLDRLRLR", 0, 1), ("DUDU", 0, 0)],
)
def test_footwork_by_hand(panels, crossovers, double_steps):
    assert footwork(steps(panels)) == (len(panels), crossovers, double_steps)
    assert footwork(steps(panels, gap=1.1)) == (len(panels), 0, 0)


def test_footwork_is_the_easiest_of_all_footings():
    random = np.random.default_rng(0)
    for _ in range(60):
        panels = random.choice(list("LLRRDU"), 12)
        moves = [panel for panel, _ in itertools.groupby(panels)]
        footings = [
            (sum({a, b} == {"L", "R"} for a, b in zip(feet, moves, strict=True)), sum(map(str.__eq__, feet, feet[1:])))
            for feet in itertools.product("LR", repeat=len(moves))
        ]
        assert footwork(steps(panels))[1:] == min(footings, key=lambda f: (2 * f[0] + 3 * f[1], f[1]))


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        ([(1, 0, 2), (1.999, 0, 0)], [(1.999, "note inside a hold")]),
        ([(1, 0, 2), (2, 0, 0)], [(2, "note inside a hold")]),
        ([(1, 0, 2), (2.001, 0, 0), (1.5, 1, 0)], []),
        ([(1, 0, 9), (2, 0, 3), (4, 0, 0)], [(2, "note inside a hold"), (4, "note inside a hold")]),
        ([(1, 0, 0), (1.002, 0, 0)], [(1.002, "duplicate note")]),
        ([(1, 0, 2), (1, 0, 0)], [(1, "duplicate note")]),
        ([(1, 0, 0), (1.003, 0, 0), (1, 1, 0)], [(1.003, "notes too close")]),
        ([(1, 0, 0), (1.02, 0, 0), (1.001, 1, 0)], []),
        ([(1, 0, math.inf), (5, 0, 0)], [(1, "hold without an end")]),
    ],
)
def test_rules(notes, expected):
    assert [found[:2] for found in violations(from_lanes(*zip(*notes, strict=True)))] == expected


def test_every_reader_keeps_what_the_rules_need(one):
    def broken(file):
        return [found[:2] for found in violations(one(file))]

    inside, unended = (1, "note inside a hold"), (3, "hold without an end")
    assert broken(sm("#BPMS:0=60;", "2000\n1000\n3000\n0200\n,\n0M00")) == [inside, unended]
    holds = "64,0,0,128,0,2000:0\n64,0,1000,1,0\n192,0,3000,128,0,2500:0\n448,0,4000,1,0\n448,0,4000,1,0"
    assert broken(osu("0,1000", holds, mode=3)) == [inside, unended, (4, "duplicate note")]
    hits = [{"t": 0, "lane": 0, "end": 2}, {"t": 1, "lane": 0}, {"t": 3, "lane": 1, "type": "hold"}, {"t": 5}]
    assert broken((".json", json.dumps(hits))) == [inside, unended, (5, "note without a lane")]
    with pytest.raises(Inapplicable):
        violations(compose(0))


def test_flat_lists_give_lanes_and_holds():
    (chart,) = read_charts({"times": [1, 0], "lanes": np.array([2, 0]), "ends": [None, 0.5], "keys": 7}).values()
    assert (chart.game, chart.lanes) == ("mania", 7)
    assert np.column_stack(chart.objects).tolist() == [[0, 0.5, 0, Shape.HOLD], [1, 1, 2, Shape.TAP]]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"lanes": [0]}, "one length"),
        ({"lanes": [0, "x"]}, "must be numbers"),
        ({"lanes": [0, 1.5]}, "lane 1.5"),
        ({"lanes": [0, 4], "game": "dance-single"}, "from 0 to 3"),
        ({"lanes": [0, 1], "keys": "many"}, "1 to 100 lanes"),
    ],
)
def test_bad_flat_lists(fields, cause):
    with pytest.raises(earmark.InputError, match=cause):
        read_charts({"times": [0, 1], **fields})


@pytest.mark.parametrize(
    ("keys", "game"),
    [(4, "dance-single"), (8, "dance-double"), (5, "pump-single"), *((keys, "mania") for keys in (4, 7, 10, 18, 100))],
)
def test_a_mirror_changes_no_value_and_a_shuffle_does(keys, game):
    corpus = [walk(seed, keys, game, f"{game}-hard") for seed in range(22)]
    score, chart = earmark.Scorer(calibration=earmark.calibrate(corpus[1:], jobs=1)), corpus[0]
    values = score(chart, chart)
    unrated = {"stars", "stars_error"} if keys > MOST_KEYS else set()
    assert set(values.missing) == {"energy_response", "onset_support", *unrated}
    for mirrored in mirror(chart), with_lanes(chart, np.arange(keys)[::-1]):
        assert (mirrored.objects.lane != chart.objects.lane).any()
        assert tokens(mirrored).tolist() == tokens(chart).tolist()
        assert score(mirrored, chart) == values
    shuffled = score(lane_shuffle(chart, 1, np.random.default_rng(0)), chart)
    assert shuffled["repetition"] < values["repetition"] and shuffled["reciprocity"] < values["reciprocity"]


def test_the_mirror_of_a_pad_leaves_down_and_up():
    assert mirror(steps("LDUR")).objects.lane.tolist() == [3, 1, 2, 0]
    double = from_lanes(range(8), range(8), game="dance-double")
    assert mirror(double).objects.lane.tolist() == [7, 5, 6, 4, 3, 1, 2, 0]


def test_the_sequence_model_counts_as_plain_python_does(dance, tmp_path):
    def grams(seed, n):
        sequence = tokens(walk(seed)).tolist()
        return [tuple(sequence[at : at + n]) for at in range(len(sequence) - 2)]

    seen, contexts = ([gram for seed in range(100, 122) for gram in grams(seed, n)] for n in (3, 2))
    size = len({token for gram in seen for token in gram})
    odds = [(seen.count(gram) + 0.05) / (contexts.count(gram[:2]) + 0.05 * size) for gram in grams(0, 3)]
    dance.save(tmp_path / "dance.json")
    values = earmark.Scorer("sequence", calibration=tmp_path / "dance.json")(walk(0))
    assert values["lm_loss"] == pytest.approx(-np.log(odds).mean())
    assert 0 < values["unseen_rate"] == pytest.approx(np.mean([gram not in seen for gram in grams(0, 3)]))
    assert earmark.Calibration.load(tmp_path / "dance.json").made_for == ["dance-single"]


def test_self_bleu_of_wide_rows():
    charts = [walk(seed, 10, "mania") for seed in range(20)]
    assert earmark.evaluate([*charts, *map(mirror, charts)], only="self_bleu", jobs=1).sets["self_bleu"] == 1
    assert earmark.evaluate(charts, only="self_bleu", jobs=1).sets["self_bleu"] < 0.9


@pytest.mark.parametrize("fault", [one_lane, lane_shuffle, holds_dropped])
@pytest.mark.parametrize("dose", [0.5, 1])
def test_faults_keep_the_hits_and_the_rules(fault, dose):
    random = np.random.default_rng(0)
    times = np.arange(50) + random.random((7, 50)).round(1) / 4
    chart = from_lanes(times.ravel(), np.arange(7).repeat(50), (times + random.choice([0, 0.7], times.shape)).ravel())
    changed = fault(chart, dose) if fault is one_lane else fault(chart, dose, random)
    assert not violations(chart) and not violations(changed)
    assert set(changed.objects.time) == set(chart.times)
    assert not all(map(np.array_equal, changed.objects, chart.objects))


def test_whole_faults():
    chart, score = walk(0), earmark.Scorer("lanes,stagnation")
    stuck = score(one_lane(chart, 1))
    assert (stuck["lane_balance"], stuck["jack_rate"], stuck["chord_rate"]) == (0, 1, 0) and stuck["stagnation"] > 0.9
    assert score(holds_dropped(chart, 1, np.random.default_rng(0))) == score(chart) | {"hold_rate": 0}


def test_rows_that_land_on_one_another_are_one_hit():
    chart = from_lanes([0, 0.06, 1], [0, 1, 2], bpm=120)
    moved = corruptions._with(chart, np.array([0.06, 0.06, 1]), None)
    assert (moved.times.tolist(), moved.objects.lane.tolist()) == ([0.06, 1], [0, 1, 2])


def test_a_run_shows_only_the_metrics_of_its_game():
    charts = [walk(0), walk(1, course="dance-single-beginner"), walk(2, course="dance-single-challenge")]
    report = earmark.evaluate([*charts, {"hits": []}], ref=[*charts, walk(3)], jobs=1)
    empty = {name for name, entry in report.summary.items() if not entry["n"]}
    assert empty == {"energy_response", "onset_support"} and "big_note_rate" not in report.summary
    assert "calibration" not in report.signature and "reference" in report.summary["jack_rate"]
    assert ["earmark calibrate" in note for _, note in item_notes(report.to_dict())] == [True]
    by_course = earmark.evaluate(charts, jobs=1).by_course
    assert [course.removeprefix("dance-single-") for course in by_course] == ["beginner", "hard", "challenge"]
    for other in compose(0), Chart.from_hits(compose(0).times):
        report = earmark.evaluate(other)
        assert "lanes" not in {metric["family"] for metric in report.metrics.values()}
        assert "big_note_rate" in report.summary and "calibration:" in report.signature


def test_a_calibration_of_another_game_gives_the_reason(dance):
    score = earmark.Scorer(calibration=dance)
    for chart, game in (compose(0), "taiko"), (walk(0, game="mania", course=None), "mania-4k"):
        values = score(chart)
        for name in "lm_loss", "overload", "human_closeness", "repetition_typicality":
            assert values.missing[name] == f"the calibration is for dance-single, and this chart is {game}"
        assert "crossover_rate_typicality" not in values
    assert "built-in calibration is for taiko" in earmark.Scorer("lm_loss")(walk(0)).missing["lm_loss"]


def test_json_takes_its_game_from_its_course_or_reference(dance):
    hits = [{"t": beat / 2, "lane": beat % 2} for beat in range(99)]
    score = earmark.Scorer("lane_balance,crossover_rate,overload", calibration=dance)
    expected = pytest.approx({"lane_balance": 0.5, "crossover_rate": 0, "overload": 1}, abs=1e-3)
    assert score({"hits": hits}, walk(0)) == expected
    assert score({"hits": hits, "course": "dance-single-hard"}) == expected


def test_mania_is_calibrated_by_keys_and_the_density_of_the_reference():
    corpus = [walk(seed, 7, "mania", f"mania-name-{seed}") for seed in range(22)]
    fitted = earmark.calibrate(corpus[1:], jobs=1)
    assert (fitted.counts, fitted.made_for) == ({"mania-7k-sparse": 21}, ["mania-7k"])
    dense = corruptions.density_scale(corpus[0], 2, np.random.default_rng(0))
    (item,) = earmark.evaluate({"song": dense}, ref={"song": corpus[0]}, calibration=fitted).items
    assert (item["id"], item["cohort"]) == ("song:mania-name-0", "mania-7k-sparse")
    assert item["values"]["note_rate_typicality"] < 0.01 and item["bands"]["note_rate"]["distance"] > 10


@pytest.mark.parametrize("game", ["dance-single", "mania"])
def test_one_lane_is_a_flaw_and_loses_without_a_calibration(game):
    charts = [walk(seed, game=game, course=f"{game}-hard") for seed in range(12)]
    stuck = [one_lane(chart, 1) for chart in charts]
    assert (flaw(charts[0], None), flaw(stuck[0], None)) == (None, ("stuck on one note", "lane 0"))
    assert flaw(stuck[0], stuck[1]) is None
    tests = earmark.compare({"human": charts, "stuck": stuck}, jobs=1).tests
    assert {test["verdict"] for test in tests} & {"better", "worse"} == {"worse"}


def test_an_audit_lists_only_the_faults_of_its_game():
    def listed(charts):
        audit = earmark.audit(charts, only="repetition", replicates=1, jobs=1)
        return {*audit.corruptions, *(row["control"] for row in audit.controls), *(e["name"] for e in audit.excluded)}

    taiko, lanes = listed([compose(seed, bars=8) for seed in range(2)]), listed([walk(0), walk(1)])
    assert lanes - taiko == {*LANE_FAULTS, "mirror"}
    assert taiko - lanes == {"type_shuffle", "loop_collapse", "bland_rewrite", "doubled_hits"}


def test_every_fault_runs_on_lanes_and_every_control_passes(dance):
    audit = earmark.audit([walk(seed) for seed in range(4)], calibration=dance, replicates=1, jobs=1)
    assert (audit.problems, audit.excluded) == ([], [])
    assert all(row["passed"] for row in audit.controls)
    moving = {cell["corruption"] for cell in audit.matrix if cell["songs"] and np.ptp(cell["curve"])}
    assert moving == set(audit.corruptions) > LANE_FAULTS


def test_the_drawing_shows_lanes_and_holds():
    hits = scene_of(from_lanes([0, 1, 1, 2], [0, 1, 3, 3], [0, 2.5, 0, 0]), None).layers[0].columns
    assert (hits["lane"].tolist(), hits["length"].tolist()) == ([0, 1, 3, 3], [0, 1.5, 0, 0])


@needs_data
def test_real_charts_keep_the_rules_and_show_each_fault():
    folder = DATA / "charts" / "stepmania_thumbsy"
    charts = [chart for file in sorted(folder.glob("*.sm"))[:20] for chart in read_charts(file).values()]
    assert len(charts) > 50 and not any(map(violations, charts))
    audit = earmark.audit(folder, only="lanes", corruptions=LANE_FAULTS, songs=30, replicates=1, jobs=1)
    assert {test["corruption"] for test in audit.tests if test["verdict"] == "supported"} == LANE_FAULTS
    assert all(control["passed"] for control in audit.controls)


def test_an_empty_chart_takes_the_course_of_its_reference():
    item = earmark.evaluate({"hits": []}, ref=walk(0), only="n_notes").items[0]
    assert (item["course"], item.get("notes")) == ("dance-single-hard", None)


def test_a_chart_without_a_course_is_not_said_to_have_another():
    taiko = Chart.from_hits([], [])
    assert list(surroundings.notes(taiko, compose(0))) == []
    assert "easy chart is paired" in next(surroundings.notes(replace(taiko, course="easy"), compose(0)))

"""The copy check for MIDI and charts, and the saved index."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from support import DATA, ROOT, needs_data, run_json

import earmark
from benchmarks import copying as benchmark
from earmark import Chart, Piece
from earmark.chart import copying as chart
from earmark.cli.main import main
from earmark.core.errors import Undefined
from earmark.core.sample import Sample, Shelf
from earmark.midi import copying as midi
from earmark.midi.copying.index import FLOOR


def sample(fingerprints, song=str):
    shelf = Shelf()
    return Sample.of([(f"{n:03}", song(n), shelf.put(array)) for n, array in enumerate(fingerprints)], shelf)


def tune(seed, notes=200):
    """Rows of the gap before a note, in quarters, and its pitch."""
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.choice([1 / 4, 1 / 3, 1 / 2, 1], notes), rng.integers(55, 75, notes)])


def played(rows, resolution=480, bpm=120):
    start = np.rint(rows[:, 0].cumsum() * resolution)
    return midi.fingerprint(
        Piece.from_notes(start, start + 9, rows[:, 1], resolution=resolution, tempos=[(0, 6e7 / bpm)])
    )


@pytest.fixture(scope="module")
def tunes():
    return midi.COPYING.index.of(sample(played(tune(seed)) for seed in range(30)))


@pytest.mark.parametrize(("resolution", "stretch"), [(96, 1), (220, 1), (480, 2), (384, 0.87)])
def test_a_disguised_passage_is_found_and_placed(tunes, resolution, stretch):
    rows = np.concatenate([tune(100, 70), tune(7)[83:143] * [stretch, 1] + [0, 5], tune(101, 70)])
    found = tunes.find(played(rows, resolution, bpm=60))
    assert (found["source"], found["flagged"]) == ("007", True)
    assert found["share"] == pytest.approx(0.3, abs=0.02)
    # A neighbouring note may fit by chance.
    assert rows[:, 0].cumsum().searchsorted([found["start"], found["end"]]) == pytest.approx([70, 129], abs=3)
    source_seconds = tune(7)[:, 0].cumsum() / 2
    assert source_seconds.searchsorted([found["source_start"], found["source_end"]]) == pytest.approx([83, 142], abs=3)
    assert json.loads(json.dumps(found)) == found


@pytest.mark.parametrize("seed", range(5))
def test_changed_split_and_lost_notes_do_not_break_a_passage(tunes, seed):
    rows, random = tune(seed), np.random.default_rng(seed)
    changed, split, lost = random.permutation(np.arange(5, 195, 8))[:21].reshape(3, 7)
    rows[changed, 1] += 3
    rows[split, 0] /= 2
    rows[lost + 1, 0] += rows[lost, 0]
    found = tunes.find(played(rows.repeat(1 + np.isin(range(200), split) - np.isin(range(200), lost), axis=0)))
    assert (found["source"], found["flagged"], found["share"]) == (f"{seed:03}", True, pytest.approx(1, abs=0.02))


@pytest.mark.parametrize(("register", "tracks", "line"), [(0, [1, 0], "track 2"), (-30, [0, 0], "melody")])
def test_a_melody_is_found_over_a_new_accompaniment(tunes, register, tracks, line):
    melody, other = tune(5, 200)[:60], tune(200, 60)
    starts = [np.rint(480 * rows[:, 0].cumsum()) + offset for rows, offset in ((melody, 0), (other, 60))]
    ends = [np.append(own[1:], own[-1] + 480) for own in starts]
    pitch = np.append(melody[:, 1], other[:, 1] + register)
    piece = Piece.from_notes(np.concatenate(starts), np.concatenate(ends), pitch, track=np.repeat(tracks, 60))
    found = tunes.find(midi.fingerprint(piece))
    assert (found["source"], found["flagged"], found["line"]) == ("005", True, line)


def test_new_music_has_a_nearest_source_and_no_flag(tunes):
    for seed in range(90, 110):
        found = tunes.find(played(tune(seed)))
        assert (found["source"] in tunes.ids, found["flagged"], "too_sparse" in found) == (True, False, False)
        assert found["start"] <= found["end"]


def test_one_training_file_is_enough():
    found = midi.COPYING.index.of(sample([played(tune(0))])).find(played(tune(0)))
    assert (found["flagged"], found["share"], found["start"]) == (True, 1, found["source_start"])


def test_the_threshold_follows_what_different_songs_share(tunes):
    rows = [played(np.concatenate([tune(n), tune(1000 + n // 2, 20)])) for n in range(60)]
    assert midi.COPYING.index.of(sample(rows)).threshold > FLOOR
    assert midi.COPYING.index.of(sample(rows, song=lambda n: str(n // 2))).threshold == tunes.threshold == FLOOR


def test_duplicates_neither_raise_the_threshold_nor_hide_their_song(tunes):
    index = midi.COPYING.index.of(sample(played(tune(n // 2 if n < 40 else 0)) for n in range(140)))
    assert index.threshold == tunes.threshold
    found = index.find(played(np.concatenate([tune(100), tune(0)[50:90]])))
    assert (found["source"], found["flagged"]) == ("000", True)


@pytest.mark.parametrize("pitches", [[60, 64, 67, 72], [60], np.r_[48:84:2, 84:48:-2]])
def test_a_loop_counts_once_and_is_too_plain_to_judge(pitches):
    loop = played(np.column_stack([np.full(10_000, 0.5), np.resize(pitches, 10_000)]))
    found = midi.COPYING.index.of(sample([loop])).find(loop)
    assert (found["flagged"], found["share"], "too_sparse" in found) == (False, pytest.approx(1, abs=0.01), True)


@pytest.mark.parametrize("seed", range(20))
def test_any_notes_give_a_passage_inside_both_pieces(seed):
    random = np.random.default_rng(seed)

    def notes():
        start = random.permutation(400)[: random.choice([6, 7, 12, 150])] * 60
        pitch = random.integers(0, random.choice([1, 3, 128]), len(start))
        return midi.fingerprint(Piece.from_notes(start, start + 200, pitch, track=random.integers(3, size=len(start))))

    train, query = [notes() for _ in range(random.integers(1, 4))], notes()
    found = midi.COPYING.index.of(sample(train)).find(query)
    source = train[int(found["source"])]
    assert query[:, 3].min() - 0.001 <= found["start"] <= found["end"] <= query[:, 3].max() + 0.001
    assert source[:, 3].min() - 0.001 <= found["source_start"] <= found["source_end"] <= source[:, 3].max() + 0.001


def test_too_few_onsets_are_undefined():
    with pytest.raises(Undefined, match="fewer than 6 onsets"):
        played(tune(0, 5))
    with pytest.raises(Undefined, match="fewer than 9 onsets"):
        chart.fingerprint(Chart.from_hits([], [], bpm=120))


def test_a_chart_passage_is_found_at_another_tempo():
    def charted(rows, bpm):
        return chart.fingerprint(Chart.from_hits(rows[:, 0].cumsum() * 60 / bpm, rows[:, 1] % 2, bpm=bpm))

    index = chart.COPYING.index.of(sample(charted(tune(seed), 120) for seed in range(30)))
    found = index.find(charted(np.concatenate([tune(100), tune(4)[30:80], tune(101)]), 187))
    assert (found["source"], found["flagged"]) == ("004", True)
    assert found["source_start"] == pytest.approx(tune(4)[:31, 0].sum() / 2, abs=1)
    assert not index.find(charted(tune(100), 120))["flagged"]
    assert index.find(charted(np.add(tune(4), [0, 1]), 120))["share"] == 1  # Don and ka change places.


def test_a_sparse_chart_is_not_passed():
    def charted(seed, gap):
        return Chart.from_hits(gap * np.arange(200), np.random.default_rng(seed).integers(2, size=200), bpm=120)

    report = earmark.evaluate([charted(1, 1), charted(2, 0.25)], train=[charted(0, 1)], only="n_notes")
    assert ["too_sparse" in item["copy"] for item in report.items] == [True, False]
    assert (report.copying["too_sparse"], "1 too sparse to judge" in repr(report)) == (1, True)


@pytest.mark.parametrize("kind", ["midi", "chart", "audio"])
def test_a_saved_index_gives_the_same_report(kind, example, tmp_path, capsys):
    folder = example(kind)
    assert main(["index", str(folder / "reference"), "--out", str(tmp_path / "train.npz")]) == 0
    capsys.readouterr()
    command = ["eval", folder / "reference", "--only", "length", "--train"]
    direct, saved = (run_json(capsys, *command, train) for train in (folder / "reference", tmp_path / "train.npz"))
    assert (direct, direct[1]["copying"]["flagged"] > 0) == (saved, True)


def test_an_index_that_cannot_serve_says_why(example, tmp_path):
    earmark.save_index(example("midi") / "reference", index := tmp_path / "train.npz")
    (tmp_path / "cut.npz").write_bytes(index.read_bytes()[:-900])
    with zipfile.ZipFile(tmp_path / "later.npz", "w") as archive:
        archive.writestr("earmark.json", '{"index": 99}')
    for kind, name, cause in [
        ("chart", "train", "index of midi"),
        ("midi", "cut", "damaged"),
        ("midi", "later", "upgrade"),
    ]:
        with pytest.raises(earmark.UsageError, match=cause):
            earmark.evaluate(example(kind) / "generated", train=tmp_path / f"{name}.npz")
    with pytest.raises(earmark.UsageError, match="left alone"):
        earmark.save_index(example("midi") / "reference", shutil.copy(ROOT / "README.md", tmp_path))


@needs_data
def test_real_copies_are_found_and_other_songs_pass():
    pieces = benchmark.pieces_in(DATA / "midi" / "pop909")
    flagged, held_out, _, rates = benchmark.midi_rates(pieces, 60, np.random.default_rng(0))
    assert flagged <= 0.02 * held_out
    assert min(rates["exact"], rates["a tenth of the notes changed"], rates["melody over another accompaniment"]) >= 0.9


@needs_data
def test_the_sources_of_real_disputes_are_named():
    originals, accused = (benchmark.pieces_in(DATA / "midi" / "plagiarism" / side) for side in ("originals", "accused"))
    others = benchmark.pieces_in(DATA / "midi" / "pop909").items()
    assert benchmark.named_sources(originals, accused)[:, 0].sum() >= 24
    assert benchmark.named_sources(originals, accused, others)[:, 0].sum() >= 20

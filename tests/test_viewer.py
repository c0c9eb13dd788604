"""Opening, drawing and playing items in real browsers. The sound is rendered, and its pitches and times are checked."""

import base64
import json
import re
import shutil
import wave
import zlib
from dataclasses import replace

import browsers
import numpy as np
import pytest

import earmark
from earmark import Chart, Piece, TimingMap
from earmark.chart import demo as demo_chart
from earmark.midi.demo import compose

RATE, LEAD = 16_000, 0.05
QUIET = {"jobs": 1, "progress": False}
# The page's next context renders into a buffer, in place of the loudspeakers.
RECORD = f"""void (player.stop(), player.context = Object.assign(
  new OfflineAudioContext(1, %d, {RATE}), {{ wake: OfflineAudioContext.prototype.resume, resume: async () => {{}} }},
), player.recordings.clear(), player.waves = player.noise = null)"""
RENDERED = "player.context.startRendering().then((buffer) => [...buffer.getChannelData(0)])"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with browsers.firefox(tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.fixture
def chromium(browser, tmp_path):
    with browsers.watched_tab(browser, tmp_path) as tab:
        yield tab


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    return request.getfixturevalue(request.param)


def wait(tab, condition):
    poll = f"new Promise((done) => setInterval(() => ({condition}) && done(true), 10))"
    assert tab.evaluate(f"Promise.race([{poll}, new Promise((done) => setTimeout(done, 20000, false))])"), condition


def open_saved(tab, result, tmp_path, **options):
    """The result is saved, and its folder is moved."""
    result.save(tmp_path / "saved", **options)
    tab.goto(((tmp_path / "saved").rename(tmp_path / "moved") / "report.html").as_uri())


def open_item(tab, name):
    tab.click(f"#items a[title='{name}']")
    wait(tab, "dialog.open && viewer.take")


def heard(tab, start=0.0, seconds=1.4):
    """What Play sounds like from that second, on the scene's own clock."""
    tab.evaluate(f"(pause(), seek({start}))")
    tab.evaluate(RECORD % round((seconds + LEAD) * RATE))
    tab.click("[data-do=play]")
    wait(tab, "player.running?.bus")
    return np.array(tab.evaluate(RENDERED))[round(LEAD * RATE) :]


def switch(tab):
    tab.evaluate("(pause(), seek(0))")
    tab.press("[data-do=play]", "s")
    return tab.evaluate("inDialog('[aria-pressed=true]').textContent")


def pitch_at(sound, time, seconds=0.15):
    window = sound[round(time * RATE) :][: round(seconds * RATE)]
    hertz = np.abs(np.fft.rfft(window * np.hanning(len(window)), RATE)).argmax()
    return round(69 + 12 * np.log2(hertz / 440))


def onsets(sound):
    """The seconds at which sound follows 40 ms without any."""
    loud = np.flatnonzero(np.abs(sound) > 0.02)
    return loud[np.diff(loud, prepend=-RATE) > 0.04 * RATE] / RATE


def tune(*pitches):
    """A note every 0.4 s, from 0.1 s."""
    start = 96 + 384 * np.arange(len(pitches))
    return Piece.from_notes(start, start + 190, pitches)


def save_tone(path, pitches, seconds=0.5, level=0.5):
    time = np.arange(round(seconds * RATE)) / RATE
    sound = np.concatenate([level * np.sin(2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * time) for pitch in pitches])
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound * 32767).astype(np.int16).tobytes())


def test_midi_plays_and_one_key_switches_to_each_other_version(tab, tmp_path):
    systems = {"old": {"a": tune(60, 64, 67, 72)}, "new": {"a": tune(62, 65, 69, 74)}}
    open_saved(tab, earmark.compare(systems, {"a": tune(57, 59, 71, 76)}, only="note_f1", **QUIET), tmp_path)
    open_item(tab, "a")
    sound = heard(tab)
    assert onsets(sound) == pytest.approx([0.1, 0.5, 0.9, 1.3], abs=0.003)
    assert [pitch_at(sound, time) for time in (0.1, 0.5, 0.9)] == [60, 64, 67]
    for name, pitches in (("new", [69, 74]), ("reference", [71, 76]), ("old", [67, 72])):
        assert switch(tab) == name
        sound = heard(tab, 0.8)
        assert (onsets(sound), [pitch_at(sound, 0.1), pitch_at(sound, 0.5)]) == (
            pytest.approx([0.1, 0.5], abs=0.003),
            pitches,
        )


def test_audio_plays_as_itself(tab, tmp_path):
    save_tone(tmp_path / "gen" / "a.wav", [69, 72, 76, 81])
    save_tone(tmp_path / "ref" / "a.wav", [57, 60, 64, 69])
    open_saved(tab, earmark.evaluate(tmp_path / "gen", tmp_path / "ref", only="melody", **QUIET), tmp_path)
    open_item(tab, "a")
    assert heard(tab, 0.25) == pytest.approx(
        earmark.audio.read(tmp_path / "gen" / "a.wav").source[4000:26_400], abs=0.001
    )
    assert (switch(tab), pitch_at(heard(tab, 1), 0.1)) == ("reference", 64)


def test_a_chart_plays_as_hits_over_its_song(tab, tmp_path):
    save_tone(tmp_path / "gen" / "a.wav", [93] * 4, level=0.03)
    hits = [{"t": 0.2, "type": "don"}, {"t": 0.6, "type": "ka"}, {"t": 1.0, "type": "don"}]
    (tmp_path / "gen" / "a.json").write_text(json.dumps(hits))
    ref = {"a": Chart.from_hits([0.3, 0.9], ["ka", "ka"])}
    open_saved(tab, earmark.evaluate(tmp_path / "gen", ref, course="oni", **QUIET), tmp_path)
    open_item(tab, "a:oni")
    sound = heard(tab)
    assert onsets(sound) == pytest.approx([0.2, 0.6, 1.0], abs=0.003)
    assert (pitch_at(sound, 0), pitch_at(sound, 0.23) < 57, pitch_at(sound, 0.6, 0.03) > 90) == (93, True, True)
    assert (switch(tab), onsets(sound := heard(tab))) == ("reference", pytest.approx([0.3, 0.9], abs=0.003))
    assert pitch_at(sound, 0) == 93


def test_switching_while_playing_goes_on_from_the_same_place(chromium, tmp_path):
    open_saved(
        chromium, earmark.evaluate({"a": tune(*range(60, 70))}, {"a": tune(*range(72, 82))}, only="note_f1"), tmp_path
    )
    open_item(chromium, "a")
    chromium.evaluate(RECORD % (4 * RATE))
    chromium.keyboard.press("Space")
    # Rendering stops now and then, as time would pass, so that the page can schedule more.
    chromium.evaluate("""() => {
      for (const time of [0.8, 1.6, 2.4, 3.2]) player.context.suspend(time).then(async () => {
        if (time === 2.4) dialog.dispatchEvent(new KeyboardEvent("keydown", { key: "s" }));
        setTimeout(() => player.context.wake(), 300);
      });
    }""")
    sound = np.array(chromium.evaluate(RENDERED))
    assert [pitch_at(sound, 0.2 + 0.4 * note, 0.1) for note in range(9)] == [*range(60, 66), 78, 79, 80]


def test_a_copy_opens_at_its_source(chromium, tmp_path):
    source = compose(1, 32)
    late = source.start >= 16 * 1920
    copy = Piece.from_notes(source.start[late] - 16 * 1920, source.end[late] - 16 * 1920, source.pitch[late] + 2)
    open_saved(chromium, earmark.evaluate({"a": copy, "b": compose(9)}, train={"s": source}, only="pce"), tmp_path)
    chromium.click("#copying a[data-item]")
    wait(chromium, "viewer.take")
    chromium.evaluate("seek(4)")
    chromium.keyboard.press("s")
    assert chromium.inner_text("[aria-pressed=true]") == "source: s"
    assert chromium.evaluate("viewer.position") == pytest.approx(18 * 4 * source.tempos[0][1] / 1e6, abs=0.01)


def test_items_open_from_everywhere_and_back_closes_them(chromium, tmp_path):
    tab, pieces = chromium, {f"s{seed}": compose(seed, 4 + seed) for seed in range(40)}
    open_saved(tab, earmark.evaluate(pieces, only="pce,n_notes"), tmp_path)
    for opener in (".findings a[data-item]", ".item canvas", "#items td a"):
        tab.locator(opener).first.click()
        wait(tab, "viewer.take")
        tab.go_back()
        wait(tab, "!dialog.open")
    tab.fill("#items input", "s17")
    x, y = tab.evaluate("""() => {
      const canvas = document.querySelector(".plot canvas"), { width, height } = canvas;
      const colours = canvas.getContext("2d").getImageData(0, 0, width, height).data;
      const blue = colours.findIndex((red, at) => at % 4 === 0 && colours[at + 2] > red + 90) / 4;
      return [blue % width, Math.floor(blue / width)];
    }""")
    tab.click(".plot canvas", position={"x": x, "y": y})
    wait(tab, "viewer.take")
    assert tab.inner_text("#viewer h2") == "s17"
    whole = tab.evaluate("viewer.view.to")
    tab.keyboard.press("+")
    assert (
        tab.evaluate("viewer.view.to")
        == pytest.approx(whole / 2)
        == pytest.approx(pieces["s17"].end.max() / 480 * pieces["s17"].tempos[0][1] / 2e6, rel=0.01)
    )
    tab.keyboard.press("Escape")
    wait(tab, "!location.hash")
    assert tab.url.endswith("report.html")


def test_the_keyboard_keeps_its_place(chromium, tmp_path):
    tab = chromium
    open_saved(tab, earmark.evaluate([compose(seed, 2) for seed in range(20)], only="pce"), tmp_path)
    tab.press("nav a[href='#items']", "Enter")
    tab.keyboard.press("Tab")
    assert tab.evaluate("document.activeElement.type") == "search"
    tab.press("#items [data-step='1']", "Enter")
    assert (tab.inner_text("#items output"), tab.evaluate("document.activeElement.textContent")) == (
        "16 to 20 of 20",
        "Next",
    )
    tab.locator("#items th button").first.focus()
    assert tab.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    tab.click("nav a[href='#profile']")
    tab.locator("#items td a").last.focus()
    place = "[scrollY, document.activeElement.textContent]"
    before = tab.evaluate(place)
    tab.keyboard.press("Enter")
    wait(tab, "viewer.take")
    tab.keyboard.press("Escape")
    wait(tab, f"location.hash === '#profile' && JSON.stringify({place}) === JSON.stringify({json.dumps(before)})")
    tab.go_back()
    assert tab.url.endswith("report.html#items")


def test_a_report_that_is_loaded_without_its_items_asks_for_none(chromium, tmp_path):
    earmark.evaluate([compose(0)], only="pce", out=tmp_path / "first")
    shutil.rmtree(tmp_path / "first" / "report_files")
    open_saved(chromium, earmark.Report.load(tmp_path / "first"), tmp_path)
    wait(chromium, "document.querySelector('.item').textContent.includes('does not hold that item')")


def entries(folder):
    found = {}
    for file in (folder / "report_files").glob("items-*.js"):
        found |= json.loads(re.fullmatch(r'earmarkFile\(1,"[\w-]+",(.*)\);\n', file.read_text("ascii"))[1])
    return {entry["id"]: entry["takes"] for entry in found.values()}


def layers(take):
    data = zlib.decompress(base64.b64decode(take["scene"]))
    at = 4 + int.from_bytes(data[:4], "little")
    found = json.loads(data[4:at])["layers"]
    for layer in found:
        for name, width in layer["widths"].items():
            layer[name] = np.frombuffer(data, "<f4" if width == 4 else "u1", layer["count"], at)
            at += width * layer["count"]
    return {layer["shape"]: layer for layer in found}


@pytest.mark.parametrize("late", [20, -35])
def test_a_late_chart_s_errors_are_drawn_late(late, tmp_path):
    chart = demo_chart.compose(0)
    earmark.evaluate({"a": replace(chart, times=chart.times + late / 1000)}, {"a": chart}, out=tmp_path)
    assert layers(entries(tmp_path)["a:oni"][0])["dots"]["value"] == pytest.approx(late, abs=0.01)


def test_long_items_are_drawn_whole(tmp_path):
    bars = TimingMap.from_bars([(2 * bar, 4, 4) for bar in range(1800)], tempos=[(0, 120)])
    earmark.evaluate([Chart.from_hits(np.arange(28_000) / 8, map=bars)], only="n_notes", out=tmp_path / "chart")
    earmark.evaluate(
        [(np.random.default_rng(0).normal(size=102 * 2000) / 9, 2000)], only="level", out=tmp_path / "clip"
    )
    assert layers(entries(tmp_path / "chart")["0"][0])["hits"]["time"][-1] == 27_999 / 8
    level = layers(entries(tmp_path / "clip")["0"][0])["curve"]
    assert level["count"] / level["rate"] == 102


def test_items_are_the_same_whether_kept_or_read_again(example, tmp_path):
    for kind in ("midi", "chart", "audio"):
        arguments, only = (
            (example(kind) / "generated", example(kind) / "reference"),
            {"audio": "melody,dynamics"}.get(kind),
        )
        earmark.evaluate(*arguments, only=only, out=tmp_path / kind / "kept", **QUIET)
        earmark.evaluate(*arguments, only=only, **QUIET).save(tmp_path / kind / "resumed")
        earmark.Report.load(tmp_path / kind / "kept").save(tmp_path / kind / "loaded")
        kept = entries(tmp_path / kind / "kept")
        assert kept == entries(tmp_path / kind / "resumed") == entries(tmp_path / kind / "loaded")
        assert {tuple(take["role"] for take in takes if "scene" in take) for takes in kept.values()} == {
            ("item", "reference")
        }
        for file in (path for path in (tmp_path / kind / "kept").rglob("*") if path.is_file()):
            assert str(example(kind).parent).encode() not in file.read_bytes()


def test_the_budget_bounds_the_sound_and_a_new_result_replaces_the_old(example, tmp_path):
    report = earmark.evaluate(example("audio") / "generated", only="level")
    report.save(tmp_path)
    (tmp_path / "report_files" / "mine.js").write_text("mine")
    report.save(tmp_path, sound_mb=1.2)
    sizes = [file.stat().st_size for file in (tmp_path / "report_files").glob("sound-*")]
    silent = [takes[0]["silent"] for takes in entries(tmp_path).values() if "silent" in takes[0]]
    assert (len(sizes), sum(sizes) < 1.2e6, silent) == (2, True, ["the report's 1.2 MB of sound are used up"] * 2)
    assert (tmp_path / "report_files" / "mine.js").read_text() == "mine"
    (tmp_path / "report_files" / "items-0.js").write_text("edited")
    with pytest.raises(earmark.UsageError, match="left alone"):
        report.save(tmp_path)


def test_names_stay_text_in_the_items_files(chromium, tmp_path):
    names = {
        '"});document.title="run"//': "title",
        "</script><b>": "script",
        "\u2028\udcff": "udcff",
        "__proto__": "proto",
    }
    open_saved(chromium, earmark.evaluate({name: compose(0, 2) for name in names}, only="pce"), tmp_path)
    chromium.evaluate("library.held = {}")
    for name, words in names.items():
        chromium.fill("#items input", words)
        chromium.click("#items td a")
        wait(chromium, "viewer.take")
        assert json.loads(chromium.evaluate("JSON.stringify(inDialog('h2').textContent)")) == name
        chromium.keyboard.press("Escape")
        wait(chromium, "!location.hash")
    assert "run" not in chromium.title()


def test_an_item_whose_file_is_gone_costs_only_itself(example, tmp_path):
    folder = shutil.copytree(example("midi") / "generated", tmp_path / "songs")
    report = earmark.evaluate(folder, only="pce")
    (folder / "song01.mid").unlink()
    report.save(tmp_path / "out")
    found = entries(tmp_path / "out")
    assert ("no such file" in found["song01"][0]["failure"], "scene" in found["song02"][0]) == (True, True)

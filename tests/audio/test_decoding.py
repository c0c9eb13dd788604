import io
import os
import shutil
import socket
import subprocess
import sys
from functools import cache

import av
import numpy as np
import pytest
import soundfile
from support import DATA, ROOT, needs_data

from earmark import InputError
from earmark.audio import read
from earmark.audio.clip import sample_blocks
from earmark.kinds import kind_of_object

CASES = ROOT / "tests" / "audio" / "cases"
RATE = 48_000
pytestmark = pytest.mark.filterwarnings("error")  # A user would see whatever PyAV warns of.
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")
# The container, codec and options with which PyAV writes each, or the format and subtype with which libsndfile does.
FORMATS = {
    "wav": ("WAV", "PCM_16"),
    "rf64": ("RF64", "PCM_24"),
    "w64": ("W64", "FLOAT"),
    "aiff": ("AIFF", "PCM_16"),
    "caf": ("CAF", "PCM_16"),
    "flac": ("FLAC", "PCM_24"),
    "ogg": ("OGG", "VORBIS"),
    "opus": ("OGG", "OPUS"),
    "mp3": ("mp3", "libmp3lame", {}),
    "m4a": ("mp4", "aac", {}),
    "fragmented m4a": ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    "aac": ("adts", "aac", {}),
    "webm": ("webm", "libopus", {}),
    "live webm": ("webm", "libopus", {"live": "1"}),
    "wma": ("asf", "wmav2", {}),
}


def chirp(seconds=2, rate=RATE):
    times = np.arange(seconds * rate) / rate
    return (0.3 * np.sin(2 * np.pi * (200 + 50 * times) * times)).astype(np.float32)


@cache
def encoded(name, rate=RATE, channels=2):
    file, samples = io.BytesIO(), np.stack([chirp(rate=rate)] * channels)
    if len(FORMATS[name]) == 2:
        soundfile.write(file, samples.T, rate, format=FORMATS[name][0], subtype=FORMATS[name][1])
        return file.getvalue()
    kind, codec, options = FORMATS[name]
    layout = {1: "mono", 2: "stereo"}[channels]
    with av.open(file, "w", kind, container_options=options) as container:
        stream = container.add_stream(codec, rate, layout=layout, bit_rate=64_000)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def id3(body):
    field = b"APIC" + len(body).to_bytes(4, "big") + bytes(2) + body
    return b"ID3\3\0\0" + bytes(len(field) >> shift & 127 for shift in (21, 14, 7, 0)) + field


def ffmpeg(*arguments):
    return subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("name", "seconds", "repair"),
    [
        ("block_edges.mp3", 14, ""),
        ("piped_vbr.mp3", 20, ""),
        ("piped.flac", 2, ""),
        ("size_zero.wav", 2, "no length"),
        ("no_end_flag.ogg", 20, "no end mark"),
        ("tone.m4a", 2, ""),
        ("tone.webm", 2, ""),
    ],
)
def test_ordinary_files_are_read_whole(name, seconds, repair):
    clip = read(CASES / name)
    assert clip.seconds == pytest.approx(seconds, abs=0.05)
    assert [repair in note for note in clip.repairs] == [True] * bool(repair)
    assert np.array_equal(read((CASES / name).read_bytes()).source, clip.source)


def test_an_mp3_has_no_gaps_between_blocks():
    whole, _ = soundfile.read(CASES / "block_edges.mp3", dtype="float32")
    np.testing.assert_allclose(read(CASES / "block_edges.mp3").source, whole, atol=1e-5)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_read_and_any_cut_is_named(name):
    data = encoded(name)
    clip = read(data)
    assert (kind_of_object(data).name, clip.rate, clip.repairs) == ("audio", RATE, ())
    assert clip.seconds == pytest.approx(2, abs=0.05)
    assert clip.source.std() == pytest.approx(chirp().std(), rel=0.1)
    for share in np.random.default_rng(0).uniform(0, 0.95, 8):
        with pytest.raises(InputError, match="truncated"):
            read(data[: int(share * len(data))])


@pytest.mark.parametrize("name", FORMATS)
def test_random_damage_gives_sound_or_a_named_problem(name):
    random = np.random.default_rng(0)
    for _ in range(10):
        data = np.frombuffer(encoded(name), np.uint8).copy()
        data[random.integers(random.choice([100, len(data)]), size=3)] = random.integers(256, size=3)
        try:
            assert np.isfinite(read(data.tobytes()).source).all()
        except InputError as error:
            assert str(error)


@pytest.mark.parametrize("name", ["ogg", "flac", "mp3", "m4a", "webm"])
def test_a_hole_is_named(name):
    data = bytearray(encoded(name))
    data[len(data) * 6 // 10 : len(data) * 8 // 10] = bytes(len(data) * 8 // 10 - len(data) * 6 // 10)
    with pytest.raises(InputError, match=r"damaged|truncated"):
        read(data)


@pytest.mark.parametrize("channels", [1, 2, 6, 8, 64])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
def test_pcm_equals_libsndfile(tmp_path, subtype, channels):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, (999, channels)), RATE, subtype)
    columns, _ = soundfile.read(tmp_path / "a.wav", dtype="float32", always_2d=True)
    assert np.array_equal(read(tmp_path / "a.wav").source, sum(columns.T) / np.float32(channels))


def test_eight_planar_channels():
    np.testing.assert_allclose(read(encoded("ogg", channels=8)).source, chirp(), atol=0.05)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("ogg",), ("ogg",)),
        (("ogg",), ("ogg", 22_050, 1)),
        (("opus",), ("ogg", 44_100)),
        (("mp3",), ("mp3",)),
        (("mp3",), ("mp3", 32_000, 1)),
    ],
)
def test_joined_files_are_read_to_their_end(first, second):
    data = encoded(*first) + encoded(*second)
    clip = read(data)
    assert (clip.rate, clip.seconds) == (RATE, pytest.approx(2 + read(encoded(*second)).seconds, abs=1e-4))
    assert np.corrcoef(clip.source[: 4 * RATE], np.tile(chirp(), 2))[0, 1] > 0.99
    assert "joins 2 streams" in clip.repairs[0]
    with pytest.raises(InputError, match="truncated"):
        read(data[:-2000])


def test_joined_mp3s_of_two_mpeg_versions_equal_each_read_alone():
    """Not compared with the chirp, since FFmpeg writes a header 529 samples short of the true delay under 32 kHz."""
    parts = encoded("mp3"), encoded("mp3", 22_050, 1)
    alone = [block for part in parts for block in sample_blocks(read(part), RATE)]
    assert np.array_equal(read(b"".join(parts)).source, np.concatenate(alone))


def test_a_skipped_packet_is_noted():
    bare = encoded("mp3")[encoded("mp3").index(b"\xff\xfb") :]
    clip = read(bare + b"TAG".ljust(128) + bare)
    assert clip.seconds == pytest.approx(4, abs=0.06)
    assert "skipped 1 of" in clip.repairs[0]


def test_an_mp3_without_a_header_that_ends_in_mid_frame_is_noted():
    assert "incomplete" in read((CASES / "piped_vbr.mp3").read_bytes()[:-50]).repairs[0]


def test_sound_past_a_declared_end_is_noted():
    assert "left out" in read(encoded("wav") + encoded("wav")).repairs[0]


@pytest.mark.parametrize("name", ["mp3", "aac", "flac", "ogg"])
def test_tags_and_pictures_change_nothing(name):
    picture = id3(np.random.default_rng(0).bytes(2**21))
    clip = read(picture + encoded(name) + b"TAG\xe9\xff".ljust(128))
    assert np.array_equal(clip.source, read(encoded(name)).source)
    assert not clip.repairs


@pytest.mark.parametrize(("name", "tag"), [("flac", b"reference"), ("m4a", b"SoundHandler"), ("webm", b"DURATION")])
def test_tags_that_are_not_utf_8_change_nothing(name, tag):
    assert tag in encoded(name)
    clip = read(encoded(name).replace(tag, b"\xe9" * len(tag)))
    assert np.array_equal(clip.source, read(encoded(name)).source)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("name", [b"take:1.wav", b"pipe:0", b"caf\xe9.wav", b"%03d.png"])
def test_any_name_and_tag_is_read(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / os.fsdecode(name)).write_bytes(encoded("wav") + b"LIST\x10\0\0\0INFOINAM\4\0\0\0\xe9\xff\xfe\0")
    assert read(os.fsdecode(name)).length == 2 * RATE


def test_a_playlist_opens_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.aac").write_bytes(encoded("aac"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in ("other.aac", f"http://127.0.0.1:{server.getsockname()[1]}/other.aac"):
            for text in (
                f"ffconcat version 1.0\nfile '{target}'\n",
                f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n",
            ):
                (tmp_path / "list.mp3").write_text(text)
                with pytest.raises(InputError, match="not audio"):
                    read("list.mp3")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("scale", [2**15, 2**31])
def test_floats_at_an_integer_scale_are_named(tmp_path, scale):
    soundfile.write(tmp_path / "a.wav", chirp() * scale, RATE, "FLOAT")
    for source in (tmp_path / "a.wav", (chirp() * scale, RATE), CASES / "float_at_int16_scale.wav"):
        with pytest.raises(InputError, match="int16 scale"):
            read(source)


def test_overshoot_is_kept(tmp_path):
    soundfile.write(tmp_path / "a.wav", chirp() * 30, RATE, "FLOAT")
    for source in (tmp_path / "a.wav", (chirp() * 30, RATE)):
        assert np.array_equal(read(source).source, chirp() * 30)


@needs_ffmpeg
@pytest.mark.parametrize("kind", ["wav", "wav -rf64 always", "aiff", "w64", "caf", "flac"])
def test_piped_lossless_files(tmp_path, kind):
    (tmp_path / "a.wav").write_bytes(encoded("wav"))
    piped = ffmpeg("-i", tmp_path / "a.wav", "-f", *kind.split(), "-")
    assert np.array_equal(read(piped).source, read(encoded("wav")).source)


@needs_ffmpeg
def test_a_video_gives_its_sound_or_says_that_it_has_none(tmp_path):
    picture = ("-f", "lavfi", "-i", "testsrc=d=3:s=32x32:r=2")
    ffmpeg(*picture, "-f", "lavfi", "-i", "sine=d=2", tmp_path / "a.mp4")
    ffmpeg(*picture, tmp_path / "mute.mp4")
    assert read(tmp_path / "a.mp4").seconds == pytest.approx(2, abs=0.05)
    with pytest.raises(InputError, match="no audio track"):
        read(tmp_path / "mute.mp4")


@needs_data
@needs_ffmpeg
@pytest.mark.parametrize("recoding", ["", "-q:a 4 -f mp3", "-ar 8000 -b:a 8k -f mp3", "-f flac", "-f adts"])
def test_real_audio_equals_the_ffmpeg_programs(tmp_path, recoding):
    for file in sorted([*DATA.rglob("*.ogg"), *DATA.rglob("*.opus")])[::30]:
        copy = tmp_path / "copy"
        copy.write_bytes(ffmpeg("-i", file, "-t", 8, *recoding.split(), "-") if recoding else file.read_bytes())
        columns, rate = soundfile.read(io.BytesIO(ffmpeg("-i", copy, "-c:a", "pcm_f32be", "-f", "au", "-")))
        clip = read(copy)
        assert (clip.rate, clip.length, clip.repairs) == (rate, len(columns), ())
        np.testing.assert_allclose(clip.source, columns.reshape(len(columns), -1).mean(axis=1), atol=1e-4)

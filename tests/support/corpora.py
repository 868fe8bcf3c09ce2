"""Builders of small corpora on disk: TIMIT's tree in each layout, and tones that a network can learn."""

import io
import wave
from functools import cache

import numpy as np

from senone.core.resources import RECIPES

RATE = 16000
TIMIT_LAYOUTS = ("upper", "lower", "riff", "doubled", "converted", "nltk")
SENTENCES = ("sa1", "sa2", "si1027", "si1657", "si648", "sx127", "sx217", "sx307", "sx37", "sx397")
TINY_PHN = "0 320 h#\n320 480 ax-h\n480 640 q\n640 790 h#\n"
TONES_HZ = {"aa": 300, "iy": 700, "m": 1300, "r": 2200, "s": 3500, "t": 5500}
"""The names are TIMIT's, so that the tones can stand in its layout too. Silence is `h#`."""


def wav_bytes(samples, rate=RATE, channels=1):
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.asarray(samples, "<i2").tobytes())
    return buffer.getvalue()


def sphere_bytes(samples, rate=RATE, big_endian=False, extra=""):
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {len(samples)}\nsample_rate -i {rate}\n"
        f"sample_n_bytes -i 2\nsample_byte_format -s2 {'10' if big_endian else '01'}\n{extra}end_head\n"
    )
    return header.encode().ljust(1024) + np.asarray(samples, ">i2" if big_endian else "<i2").tobytes()


def write(path, content):
    """Replace the file, never write into it: it may be a hard link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@cache
def timit_speakers():
    """(side, region, speaker) of all 630. The 94 who are in no standard set have invented names."""
    lines = (RECIPES / "timit" / "speakers.tsv").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    listed = [("train" if name == "train" else "test", region, speaker) for speaker, region, name in rows]
    spare = [("test", f"dr{n % 8 + 1}", f"mqq{chr(ord('a') + n // 10)}{n % 10}") for n in range(94)]
    return tuple(listed + spare)


def write_timit(root, layout="upper", speakers=None):
    """A tree of tiny utterances in which each speaker's are alike, as hard links. Returns `root`."""
    converted = [{".nst": "sphere"}, {".sph": "big"}, {".WAV": "riff"}, {".wv": "sphere"}]
    for index, (side, region, speaker) in enumerate(speakers or timit_speakers()):
        samples = np.arange(800) + index
        contents = {
            "sphere": sphere_bytes(samples),
            "big": sphere_bytes(samples, big_endian=True),
            "riff": wav_bytes(samples),
            "phn": TINY_PHN,
        }
        place = f"{side}/{region}/{speaker}"
        folder, audio = {
            "upper": (f"LDC93S1/timit/TIMIT/{place.upper()}", {".WAV": "sphere"}),
            "lower": (f"timit/{place}", {".wav": "sphere"}),
            "riff": (place.upper(), {".WAV": "riff"}),
            "doubled": (f"data/{place.upper()}", {".WAV": "sphere", ".WAV.wav": "riff"}),
            "converted": (f"{side.title()}/{region.upper()}/{speaker}", converted[index % 4]),
            "nltk": (f"timit/{region}-{speaker}", {".wav": "riff", ".sph": "sphere"}),
        }[layout]
        case = str.upper if folder[-5:].isupper() else str.lower
        (root / folder).mkdir(parents=True)
        for suffix, kind in {**audio, case(".phn"): "phn"}.items():
            first, *others = (root / folder / (case(sentence) + suffix) for sentence in SENTENCES)
            write(first, contents[kind])
            for path in others:
                path.hardlink_to(first)
    for stray in (
        "train_data.csv",
        "README.DOC",
        ".DS_Store",
        f"{folder}/._SI648.WAV",
        f"{folder}/SI648.WRD",
    ):
        write(root / stray, b"\0\1 neither audio nor labels")
    return root


def tone_utterance(rng, num_phones=6):
    """Samples, and (start sample, end sample, phone) rows: tones of 60 to 140 ms between two silences."""
    names = list(TONES_HZ)
    steps = np.cumsum(rng.integers(1, len(names), num_phones))  # so that no two neighbours are equal
    phones = ["h#", *(names[step % len(names)] for step in steps), "h#"]
    lengths = rng.integers(6, 15, len(phones)) * (RATE // 100)
    hertz = np.repeat([TONES_HZ.get(phone, 0) for phone in phones], lengths)
    tones = 8000 * np.sin(2 * np.pi * hertz * np.arange(len(hertz)) / RATE)
    ends = np.cumsum(lengths)
    rows = list(zip((ends - lengths).tolist(), ends.tolist(), phones, strict=True))
    return (tones + rng.normal(0, 100, len(tones))).astype(np.int16), rows


def label_text(rows, units_per_second=10_000_000):
    scale = units_per_second / RATE
    return "".join(f"{start * scale:.12g} {end * scale:.12g} {phone}\n" for start, end, phone in rows)


def write_tone_corpus(root, num_utterances=40, *, layout="folder", num_phones=6, seed=0, timed=True):
    """A corpus in which each phone is a tone, for `corpus=folder`, `atr503`, or a partial `timit`.

    Returns each utterance's rows, in key order. In a `folder`, silence is `sil`, so no folding applies.
    """
    rng = np.random.default_rng(seed)
    truth = []
    for index in range(num_utterances):
        samples, rows = tone_utterance(rng, num_phones)
        name = f"u{index:03}"
        if layout == "timit":
            side, region, speaker = timit_speakers()[index // 4 * 20]
            stem = root / side / region / speaker / SENTENCES[2 + index % 4]
            write(stem.with_suffix(".wav"), sphere_bytes(samples))
            write(stem.with_suffix(".phn"), label_text(rows, RATE))
        else:
            rows = [(start, end, phone.replace("h#", "sil")) for start, end, phone in rows]
            if layout == "atr503":
                write(root / "speech" / f"{name}.ad", samples.astype(">i2").tobytes())
                write(root / "label/monophone/old" / f"{name}.lab", label_text(rows, 1))
            else:
                untimed = "".join(f"{phone}\n" for _, _, phone in rows)
                write(root / "wav" / f"{name}.wav", wav_bytes(samples))
                write(root / "lab" / f"{name}.lab", label_text(rows) if timed else untimed)
        truth.append(rows)
    return truth

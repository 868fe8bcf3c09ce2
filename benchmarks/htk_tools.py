"""Time HERest and `HVite -a` beside HTK's own, with its usual beams and monophones of 8 Gaussians.

    python benchmarks/htk_tools.py HTK_BIN CORPUS [--work FOLDER] [--repeats 3]

CORPUS has `wav/*.wav` and ESPS labels in `lab/*.lab`, as festvox-ru has. The features and models are made
first, and are kept if a work folder is given. Each command runs once before it is timed, which fills the
compilation cache.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hardware import processor

SENONE = [str(Path(sys.executable).with_name("senone")), "htk"]
CONFIG = "SOURCEFORMAT = WAV\nTARGETKIND = MFCC_0_D_A_Z\nTARGETRATE = 100000\nWINDOWSIZE = 250000\n"
TIMED = {
    "HERest": "-T 1 -t 250 150 1000 -I all.mlf -S all.scp -H models -M {who} phones",
    "HVite": "-a -m -t 250 -I all.mlf -S all.scp -H models -l * -i {who}/aligned.mlf dict phones",
}


def run(command: list[str]) -> tuple[float, float, str]:
    """Give the wall seconds, the CPU seconds and what was printed."""
    began, before = time.perf_counter(), os.times()
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4]), printed


def write_lines(path: str, lines: list[str]) -> None:
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def prepare(corpus: Path) -> None:
    def senone(line: str) -> None:
        run([*SENONE, *line.split()])

    names = sorted(path.stem for path in corpus.glob("wav/*.wav"))
    Path("config").write_text(CONFIG)
    write_lines("copy.scp", [f'"{corpus}/wav/{name}.wav" features/{name}.mfc' for name in names])
    write_lines("all.scp", [f"features/{name}.mfc" for name in names])
    write_lines("labels.scp", [f'"{corpus}/lab/{name}.lab"' for name in names])
    write_lines("empty", [])
    senone("HCopy -C config -S copy.scp")
    senone("HLEd -G ESPS -l * -i all.mlf -n phones -S labels.scp empty")
    phones = Path("phones").read_text().split()
    write_lines("dict", [f"{phone} {phone}" for phone in sorted(phones)])
    prototype = ["hmmList: phones", "outDir: proto", "parmKind: MFCC_0_D_A_Z", "vecSize: 39", "nStates: 3"]
    write_lines("proto.pcf", prototype)
    senone("MakeProtoHMMSet proto.pcf")
    senone(f"HCompV -f 0.01 -m -S all.scp -M flat proto/{phones[0]}")
    options, _, model = Path("flat", phones[0]).read_text().partition(f'~h "{phones[0]}"')
    floors = Path("flat/vFloors").read_text()
    write_lines("growing", [options, floors, *(f'~h "{phone}"{model}' for phone in phones)])
    for gaussians, passes in (1, 5), (2, 1), (4, 1), (8, 3):
        write_lines("split.hed", [f"MU {gaussians} {{*.state[2-4].mix}}"])
        senone("HHEd -H growing split.hed phones")
        for _ in range(passes):
            senone("HERest -t 250 150 1000 -I all.mlf -S all.scp -H growing phones")
    Path("growing").rename("models")


def compare(htk_bin: Path, repeats: int) -> None:
    print(f"{processor()}\n\n| Tool | HTK, s | senone, s | senone's CPU, s | Times as fast |\n{'|---' * 5}|")
    likelihoods = {}
    for tool, flags in TIMED.items():
        programs = {"htk": [str(htk_bin / tool)], "senone": [*SENONE, tool]}
        timings: dict[str, list[tuple[float, float]]] = {who: [] for who in programs}
        for _ in range(1 + repeats):
            for who, program in programs.items():
                Path(who).mkdir(exist_ok=True)
                wall, cpu, printed = run([*program, *flags.format(who=who).split()])
                timings[who].append((wall, cpu))
                if found := re.search(r"average log prob per frame = (\S+)", printed):
                    likelihoods[who] = float(found[1])
        (theirs, _), (ours, cpu) = (
            map(statistics.median, zip(*timings[who][1:], strict=True)) for who in programs
        )
        print(f"| {tool} | {theirs:.2f} | {ours:.2f} | {cpu:.2f} | {theirs / ours:.2f} |", flush=True)
    spans = [
        re.findall(r"^\d+ \d+ \S+", Path(who, "aligned.mlf").read_text(), re.MULTILINE) for who in programs
    ]
    print(f"\nLog likelihood of a frame: {likelihoods}")
    print(f"Phones aligned: {len(spans[0])} by HTK, {len(spans[1])} by senone", end="")
    print(f", {sum(map(str.__eq__, *spans))} alike" if len(spans[0]) == len(spans[1]) else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("htk_bin", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    htk_bin, corpus = given.htk_bin.resolve(), given.corpus.resolve()
    with tempfile.TemporaryDirectory() as temporary:
        work = given.work or Path(temporary)
        work.mkdir(parents=True, exist_ok=True)
        os.chdir(work)
        if not Path("models").exists():
            prepare(corpus)
        compare(htk_bin, given.repeats)


if __name__ == "__main__":
    main()

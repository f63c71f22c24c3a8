"""Times a 49-slice eye from files to scores, maps, findings and measurements, beside anomalib's
reverse distillation, which gives only the first two:
`python -m benchmarks.scoring_speed HEYEX_EXPORT_FOLDER [--anomalib PYTHON]`.

PYTHON belongs to an environment made with `pip install "anomalib[openvino]==2.9.*"`. The rivals
take turns, so that a busy machine slows both.
"""

import argparse
import multiprocessing
import resource
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from scoring.framing import frame_of
from scoring.readers import read
from scoring.scorer import Scorer
from scoring.volume import Spacing, Volume

ROUNDS = 7
BACKBONES = ("resnet18-int8", "resnet18", "wide_resnet50_2")


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def usual(work):
    return median(seconds(work) for _ in range(ROUNDS))


@contextmanager
def anomalib(python, backbone, eye):
    script = Path(__file__).with_name("anomalib_eye.py")
    with TemporaryDirectory() as work:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([python, script, backbone, eye, work], text=True, **pipes) as rival:

            def one_eye():
                print(file=rival.stdin, flush=True)
                return float(rival.stdout.readline())

            one_eye()
            yield one_eye


def stages(scorer, eye, volume):
    """Each stage alone, on all cores as when scoring."""
    frame, examiner = frame_of(volume.pixels, volume.spacing), scorer.examiner
    networks = usual(lambda: examiner.runtime.run(frame.pixels, frame.size, True))
    return {
        "decoding": usual(lambda: next(read(eye))),
        "flattening, networks and maps": networks,
        "the same with naming and measuring": usual(lambda: scorer.assess(volume)),
    }


def peak_megabytes_on_cube(bscan):
    tall = np.asarray(Image.fromarray(bscan).resize((512, 1024)))
    cube = Volume(np.repeat(tall[None], 128, axis=0), Spacing(0.00195, 0.0117, 0.047))
    Scorer(device="cpu").assess(cube)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("eye", type=Path)
    parser.add_argument("--anomalib", metavar="PYTHON")
    parser.add_argument("--backbones", nargs="+", choices=BACKBONES, default=BACKBONES)
    options = parser.parse_args()
    volume = next(read(options.eye)).volume
    with multiprocessing.get_context("spawn").Pool(1) as fresh:
        peak = fresh.apply(peak_megabytes_on_cube, [volume.pixels[0]])
    print(f"Peak memory on a 1024x512x128 cube: {peak:.0f} MB")

    scorer = Scorer(device="cpu")

    def whole():
        scorer.assess(next(read(options.eye)).volume)

    print(f"Files to results: {usual(whole):.3f} s")
    for name, taken in stages(scorer, options.eye, volume).items():
        print(f"  {name}: {taken:.3f} s")
    tenfold = Volume(np.tile(volume.pixels, (10, 1, 1)), volume.spacing)
    ratio = usual(lambda: scorer.assess(tenfold)) / usual(lambda: scorer.assess(volume))
    print(f"Ten times the slices: {ratio:.1f}x the time")

    for backbone in options.backbones if options.anomalib else ():
        with anomalib(options.anomalib, backbone, options.eye) as rival:
            turns = [(rival(), seconds(whole)) for _ in range(ROUNDS)]
        theirs, ours = map(median, zip(*turns, strict=True))
        print(f"anomalib {backbone}: {theirs:.2f} s against {ours:.3f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()

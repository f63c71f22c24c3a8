"""Times an eye on the GPU, from decoded pixels to scores and maps in host memory, and compares its
results with the CPU's: `python -m benchmarks.cuda_speed [LABELLED_FOLDER]`."""

import statistics
import sys
import time
from pathlib import Path

import torch

from scoring.labelled import list_sources, read_source
from scoring.phantom import Finding, generate_eye
from scoring.scorer import Scorer


def median_ms(work, repeats):
    times = []
    for _ in range(repeats + 3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[3:])


def main():
    gpu, cpu = Scorer(device="cuda"), Scorer(device="cpu")
    eyes = [generate_eye(seed, kind, slices=49) for seed, kind in enumerate([None, None, *Finding])]
    print(torch.cuda.get_device_name())
    for maps in (True, False):
        taken = median_ms(lambda maps=maps: gpu.assess(eyes[-1], maps), 100)
        print(f"49 slices, {'with' if maps else 'without'} maps: {taken:.2f} ms")

    for folder in sys.argv[1:]:
        eyes += [found.volume for s in list_sources(Path(folder)) for found in read_source(s)]
    pairs = [(gpu.assess(eye, False), cpu.assess(eye, False)) for eye in eyes]
    gaps = [abs(one.score - other.score) for one, other in pairs]
    same = sum(one.band == other.band for one, other in pairs)
    print(f"Same band as the CPU: {same} of {len(pairs)}")
    print(f"Score difference: median {statistics.median(gaps):.3f}, largest {max(gaps):.3f}")


if __name__ == "__main__":
    main()

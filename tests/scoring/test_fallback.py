from types import SimpleNamespace

import pytest
import torch

from scoring.detectors.fallback import LONGEST_REST, FallingBack


class Device:
    def __init__(self, name, error=None):
        self.name, self.error, self.loads, self.runs = name, error, 0, 0

    def load(self):
        self.loads += 1
        return SimpleNamespace(run=self.run)

    def run(self, *_):
        self.runs += 1
        if self.error:
            raise self.error
        return self.name


def score(runtime, eyes=1):
    return [runtime.run(None, None, True) for _ in range(eyes)]


def test_one_eye_too_big_for_the_gpu_costs_only_that_eye_its_speed():
    gpu, cpu = Device("gpu"), Device("cpu")
    runtime = FallingBack(gpu.load, cpu.load)
    assert (score(runtime, 2), gpu.loads, cpu.loads) == (["gpu", "gpu"], 1, 0)
    gpu.error = torch.OutOfMemoryError()
    assert score(runtime) == ["cpu"]
    gpu.error = None
    assert (score(runtime), gpu.loads) == (["gpu"], 2)


def test_a_broken_gpu_is_seldom_tried_and_is_used_again_once_it_works():
    gpu, cpu = Device("gpu", RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")), Device("cpu")
    runtime = FallingBack(gpu.load, cpu.load)
    assert set(score(runtime, 200)) == {"cpu"}
    assert (gpu.runs, cpu.loads) == (9, 1)
    gpu.error = None
    assert score(runtime, LONGEST_REST + 1)[-1] == "gpu"


def test_a_gpu_with_no_room_for_the_model_is_done_without():
    def no_room():
        raise torch.OutOfMemoryError

    assert score(FallingBack(no_room, Device("cpu").load)) == ["cpu"]


def test_an_eye_that_fails_on_both_fails():
    both = Device("either", RuntimeError("bad eye"))
    with pytest.raises(RuntimeError, match="bad eye"):
        score(FallingBack(both.load, both.load))

"""The CPU as the reserve for a GPU that is out of memory or has failed."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from threading import Lock

import torch
from torch import nn

from scoring.detectors.outputs import Method, Network
from scoring.detectors.runtime import CpuRuntime, CudaRuntime, Found, Maps, Runtime
from scoring.volume import Pixels

LONGEST_REST = 63
"""In eyes."""

logger = logging.getLogger(__name__)


def runtime_on(
    device: torch.device,
    reserve: bool,
    exact: bool,
    method: Method,
    network: Callable[[], nn.Module],
    int8: Callable[[], Network] | None,
) -> Runtime:
    """The CPU runs `int8` if there is one, unless `exact`. With `reserve`, it backs up a GPU."""

    def cpu() -> Runtime:
        return CpuRuntime(method, network() if exact or int8 is None else int8())

    def gpu() -> Runtime:
        return CudaRuntime(method, network(), device)

    if device.type == "cpu":
        return cpu()
    return FallingBack(gpu, cpu) if reserve else gpu()


class FallingBack:
    """A GPU that fails again is left alone for twice as many eyes, since each try costs a load."""

    def __init__(self, gpu: Callable[[], Runtime], cpu: Callable[[], Runtime]) -> None:
        self.gpu, self.cpu = cache(gpu), cache(cpu)
        self.rest = self.next_rest = 0
        self.lock = Lock()
        # Spares the first eye the wait. If it fails, that eye finds out.
        with suppress(RuntimeError):
            self.gpu()

    def run(self, pixels: Pixels, size: tuple[int, int], maps: bool) -> tuple[Found, Maps]:
        with self.lock:
            if result := self._on_gpu(pixels, size, maps):
                return result
            cpu = self.cpu()
        return cpu.run(pixels, size, maps)

    def _on_gpu(
        self, pixels: Pixels, size: tuple[int, int], maps: bool
    ) -> tuple[Found, Maps] | None:
        if self.rest:
            self.rest -= 1
            return None
        try:
            result = self.gpu().run(pixels, size, maps)
        # cuDNN and cuBLAS report their own lack of memory as a plain RuntimeError.
        except RuntimeError as error:
            logger.warning("The GPU failed (%s), so the CPU takes over.", type(error).__name__)
        else:
            self.next_rest = 0
            return result
        self.rest, self.next_rest = self.next_rest, min(2 * self.next_rest + 1, LONGEST_REST)
        # Its recorded graphs may be what filled the memory.
        self.gpu.cache_clear()
        with suppress(RuntimeError):
            torch.cuda.empty_cache()
        return None

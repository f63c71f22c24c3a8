"""Runs a method over a volume's slices: across the CPU's cores, or as a CUDA graph."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import pairwise
from threading import Lock
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scoring.detectors.outputs import Method, Network
from scoring.volume import Pixels

Found = tuple[Tensor, ...]
Maps = NDArray[np.float16] | None


class Runtime(Protocol):
    def run(self, pixels: Pixels, size: tuple[int, int], maps: bool) -> tuple[Found, Maps]:
        """`size` is the standard size of the slices. The findings are on the CPU."""


class CpuRuntime:
    """Each core takes a few slices from pixels to maps, so that the data stays in its cache."""

    SLICES_AT_ONCE = 4

    def __init__(self, method: Method, network: Network) -> None:
        self.method, self.network = method, network
        self.cores, self.pool = _core_threads()

    def run(self, pixels: Pixels, size: tuple[int, int], maps: bool) -> tuple[Found, Maps]:
        heat = np.empty(pixels.shape, np.float16) if maps else None

        @torch.inference_mode()
        def analyse(part: slice) -> Found:
            findings, drawn = self.method.analyse(_tensor(pixels[part]), size, self.network, maps)
            if heat is not None and drawn is not None:
                torch.from_numpy(heat[part]).copy_(drawn)
            return findings

        step = min(self.SLICES_AT_ONCE, math.ceil(len(pixels) / self.cores))
        parts = [slice(start, start + step) for start in range(0, len(pixels), step)]
        return _join(list(self.pool.map(analyse, parts)), len(pixels)), heat


class CudaRuntime:
    """Half precision, with everything after decoding on the GPU.

    An eye is several hundred tiny kernels, so each shape of scan is recorded once as a graph.
    """

    PIXELS_AT_ONCE = 20_000_000

    def __init__(self, method: Method, network: nn.Module, device: torch.device) -> None:
        self.method, self.device = method, device
        self.network = _with_folded_norms(network).to(device, torch.float16)
        torch.nn.utils.convert_conv2d_weight_memory_format(self.network, torch.channels_last)
        self.recorded = lru_cache(maxsize=8)(self._record)
        self.lock = Lock()

    @torch.inference_mode()
    def run(self, pixels: Pixels, size: tuple[int, int], maps: bool) -> tuple[Found, Maps]:
        count = len(pixels)
        step = math.ceil(count / min(count, math.ceil(pixels.size / self.PIXELS_AT_ONCE)))
        heat = torch.empty(pixels.shape, dtype=torch.float16, pin_memory=True) if maps else None
        parts = []
        with self.lock, torch.cuda.device(self.device):
            graph, inputs, findings, drawn = self.recorded((step, *pixels.shape[1:]), size, maps)
            for start in range(0, count, step):
                part = _tensor(pixels[start : start + step])
                # In pieces, so that one is on its way while the next is being pinned.
                for piece, place in zip(part.chunk(4), inputs[: len(part)].chunk(4), strict=True):
                    place.copy_(piece.pin_memory(), non_blocking=True)
                graph.replay()
                parts.append(tuple(found.to("cpu", non_blocking=True) for found in findings))
                if heat is not None and drawn is not None:
                    heat[start : start + step].copy_(drawn[: len(part)], non_blocking=True)
            torch.cuda.synchronize()
        return _join(parts, count), None if heat is None else heat.numpy()

    def _record(
        self, shape: tuple[int, ...], size: tuple[int, int], maps: bool
    ) -> tuple[torch.cuda.CUDAGraph, Tensor, Found, Tensor | None]:
        inputs = torch.zeros(shape, dtype=torch.uint8, device=self.device)

        def network(*images: Tensor) -> tuple[Tensor, ...]:
            return tuple(output.float() for output in self.network(*map(Tensor.half, images)))

        def analyse() -> tuple[Found, Tensor | None]:
            findings, drawn = self.method.analyse(inputs, size, network, maps)
            return findings, None if drawn is None else drawn.half()

        analyse()  # Fills the caches, which a recording may not do.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            findings, drawn = analyse()
        return graph, inputs, findings, drawn


@cache
def _core_threads() -> tuple[int, ThreadPoolExecutor]:
    """One thread for each core that torch would use, shared by all models."""
    cores = torch.get_num_threads()
    return cores, ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))


def _with_folded_norms(network: nn.Module) -> nn.Module:
    """Here and in timm's ResNets, each batch norm is registered right after its convolution."""
    for parent in network.modules():
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d:
                setattr(parent, conv_name, torch.nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())
    return network


def _tensor(pixels: Pixels) -> Tensor:
    return torch.from_numpy(np.require(pixels, np.uint8, ["C", "W"]))


def _join(parts: Sequence[Found], count: int) -> Found:
    return tuple(torch.cat(pieces)[:count] for pieces in zip(*parts, strict=True))

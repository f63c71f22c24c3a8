"""What a detector finds in each slice, before slices are weighed together."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from torch import Tensor

Network = Callable[..., tuple[Tensor, ...]]


class SliceOutputs(NamedTuple):
    lesion: Tensor
    novelty: Tensor
    """The two parts of each slice's score, (N,): from the lesion head and from distillation."""
    burden: Tensor
    profile: Tensor
    """The strongest lesion logit in each column of cells, (N, columns)."""
    measures: Tensor
    status: Tensor
    """What `quality.slice_faults` takes."""


class Method(Protocol):
    """From pixels to findings and maps, in tensor code that can be recorded as a CUDA graph."""

    def analyse(
        self, pixels: Tensor, size: tuple[int, int], network: Network, maps: bool
    ) -> tuple[tuple[Tensor, ...], Tensor | None]:
        """`pixels` are uint8 (N, rows, columns), and `size` is their standard size.

        Each finding has a row for each slice.
        """

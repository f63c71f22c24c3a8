"""All that the examiner is taught and checked on. It is drawn once, and kept in a folder."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import torch

from scoring.detectors.bundle import INT8_FILE
from scoring.detectors.int8 import load_int8
from scoring.detectors.manifest import STARTER
from scoring.examiner.loading import load_examining_int8
from scoring.training.examiner.lessons import Lessons, drawn_lessons, outlined_lessons
from scoring.training.examiner.sources import labelled_scans, outlined_scans
from scoring.training.loops import without_suspects
from scoring.training.synthesis.normals import Normals, prepare_normals

AT_ONCE = 32
DRAWN_A_ROUND = 20 * AT_ONCE
VALIDATION_SEED = 1000


class Curriculum:
    def __init__(self, data: Path, folder: Path, tracer: Path | None) -> None:
        """`tracer` holds an earlier examiner's weights."""
        self.folder = folder
        self.labelled, self.outlined = labelled_scans(data), outlined_scans(data)
        self.trunk = load_int8(STARTER / INT8_FILE, with_trunk=True)
        self.tracer = load_examining_int8(STARTER, tracer) if tracer else None

    def drawn(self, turn: int) -> Lessons:
        return self._kept("drawn", turn, lambda: self._draw_on(self.normals))

    def drawn_for_validation(self) -> Lessons:
        return self._kept("drawn", VALIDATION_SEED, lambda: self._draw_on(self._normals(True)))

    def real(self, turn: int) -> Lessons:
        """Every outlined scan that is not held back, once."""
        scans = [scan for scan in self.outlined if not scan.held_out]
        parts = (scans[start : start + AT_ONCE] for start in range(0, len(scans), AT_ONCE))
        lessons = (outlined_lessons(part, self.trunk, self.tracer) for part in parts)
        return self._kept("real", turn, lambda: Lessons.join(list(lessons)))

    @cached_property
    def normals(self) -> Normals:
        return self._normals(held_out=False)

    def _normals(self, held_out: bool) -> Normals:
        chosen = (s for s in self.labelled if s.diagnosis == "NORMAL" and s.held_out == held_out)
        bscans = (torch.from_numpy(scan.pixels()) for scan in chosen)
        normals = Normals.join([prepare_normals(bscan[None], len(bscan)) for bscan in bscans])
        return without_suspects(self.trunk, normals)

    def _draw_on(self, normals: Normals) -> Lessons:
        batches = range(DRAWN_A_ROUND // AT_ONCE)
        return Lessons.join([drawn_lessons(normals, AT_ONCE, self.trunk) for _ in batches])

    def _kept(self, name: str, seed: int, make: Callable[[], Lessons]) -> Lessons:
        path = self.folder / f"{name}-{seed}.pt"
        if not path.exists():
            torch.manual_seed(seed)
            with torch.no_grad():
                torch.save(tuple(make()), path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
        return Lessons(*torch.load(path, mmap=True))

"""Puts faults into any Python process that has this folder on its PYTHONPATH.

A file in the folder that FAULT_SWITCHES names turns a fault on, and `events` there records what
happened. A scan's first row of pixels spells its name.
"""

import functools
import os
import signal
import sys
import time
from importlib.machinery import PathFinder
from pathlib import Path

SWITCHES = Path(os.environ["FAULT_SWITCHES"])


def is_on(switch):
    return (SWITCHES / switch).exists()


def note(event, name="-"):
    with (SWITCHES / "events").open("a") as events:
        events.write(f"{event} {name} {os.getpid()} {time.time()}\n")


def die(event, name="-"):
    note(event, name)
    os.kill(os.getpid(), signal.SIGKILL)


def patch_scorer(module):
    torch, scorer = module.torch, module.Scorer
    load, assess = scorer.__init__, scorer.assess
    runtimes = sys.modules[module.runtime_on.__module__]

    def faulty_load(self, *arguments, **options):
        if is_on("loading-kills"):
            die("died-loading")
        if is_on("loading-fails"):
            note("failed-loading")
            raise MemoryError
        load(self, *arguments, **options)
        note("loaded")

    def faulty_assess(self, volume, **options):
        name = volume.pixels[0, 0, :32].tobytes().strip().decode(errors="replace")
        note("began", name)
        if name.startswith("poison"):
            die("poisoned", name)
        while is_on(f"hold-{name}"):
            time.sleep(0.01)
        result = assess(self, volume, **options)
        note("assessed", name)
        return result

    class Gpu:
        def __init__(self, method, network, device):
            self.real = runtimes.CpuRuntime(method, network)

        def run(self, *arguments):
            if error := (SWITCHES / "gpu").read_text():
                note("gpu-failed")
                raise getattr(torch, error)("CUDA, simulated")
            note("gpu-ran")
            return self.real.run(*arguments)

    scorer.__init__, scorer.assess = faulty_load, faulty_assess
    if is_on("gpu"):
        module.choose_device = lambda _: torch.device("cuda")
        runtimes.CudaRuntime = Gpu


def patch_reader(module):
    read_stored = module.read_stored

    @functools.wraps(read_stored)
    def faulty_read(path, *arguments):
        content = path.read_bytes()
        if content == b"crash the reader":
            note("crashed-reader")
            os.kill(os.getpid(), signal.SIGSEGV)
        if content == b"kill the worker":
            os.kill(os.getppid(), signal.SIGKILL)
            die("killed-worker")
        return read_stored(path, *arguments)

    module.read_stored = faulty_read


def patch_jobs(module):
    if is_on("impatient-database"):
        module.LONGEST_IDLE_LOCK_SECONDS = 5


def note_delivery(task_id, **_):
    if task_id == "the-same":
        note("delivered", task_id)


PATCHES = {
    "scoring.scorer": patch_scorer,
    "scoring.readers.walk": patch_reader,
    "triage.core.jobs": patch_jobs,
    "celery.signals": lambda module: module.task_postrun.connect(note_delivery),
}


class Patcher:
    """Acts when a module is imported, so that no process loads more than it would."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name not in PATCHES:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), PATCHES[name](module))
        return spec


sys.meta_path.insert(0, Patcher)

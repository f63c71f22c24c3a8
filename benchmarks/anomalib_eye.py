"""Times anomalib's reverse distillation on one eye. Run by scoring_speed.py, in anomalib's own
environment: `python anomalib_eye.py BACKBONE EXPORT_FOLDER WORK_FOLDER`. A backbone that ends in
"-int8" is quantised by NNCF, calibrated on the eye itself.

It answers each line on standard input with the seconds that one eye took, from files to scores and
maps. Weights are random, which does not change the time.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

sys.modules["openvino_telemetry"] = None  # Without this package OpenVINO reports to nobody.

import cv2
import numpy as np
import openvino

SIZE = (256, 256)


def export(backbone, folder):
    path = folder / backbone / "weights" / "openvino" / "model.xml"
    if not path.exists():
        from anomalib.models import ReverseDistillation
        from anomalib.models.components import TimmFeatureExtractor

        build = TimmFeatureExtractor.__init__
        TimmFeatureExtractor.__init__ = lambda self, *args, **options: build(
            self, *args, **{**options, "pre_trained": False}
        )
        model = ReverseDistillation(backbone=backbone, pre_trained=False).eval()
        model.to_openvino(folder / backbone, input_size=SIZE)
    return path


def as_batch(image):
    return cv2.dnn.blobFromImage(image, 1 / 255, SIZE)


def load(path, calibration):
    """Both of OpenVINO's modes, so that the faster one sets the time."""
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape([1, 3, *SIZE])
    if calibration:
        import nncf

        batches = [as_batch(cv2.imread(str(file))) for file in calibration]
        model = nncf.quantize(model, nncf.Dataset(batches), subset_size=len(batches))
    return [
        core.compile_model(model, "CPU", {"PERFORMANCE_HINT": hint})
        for hint in ("LATENCY", "THROUGHPUT")
    ]


def score_eye(compiled, files):
    def score_slice(file):
        image = cv2.imread(str(file))
        batch = as_batch(image)
        request = requests.pop()
        result = request.infer(batch, share_inputs=True)
        requests.append(request)
        heat = cv2.resize(np.squeeze(result["anomaly_map"]), image.shape[1::-1])
        return float(result["pred_score"].item()), heat

    requests = [compiled.create_infer_request() for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(score_slice, files))


def main():
    backbone, eye, work = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    files = [file for file in eye.glob("*.tif") if cv2.imread(str(file)).shape[0] == 496]
    with redirect_stdout(sys.stderr):
        calibration = files[::6] if backbone.endswith("-int8") else []
        modes = load(export(backbone.removesuffix("-int8"), work), calibration)
    for _ in sys.stdin:
        times = []
        for compiled in modes:
            start = time.perf_counter()
            score_eye(compiled, files)
            times.append(time.perf_counter() - start)
        print(min(times), flush=True)


if __name__ == "__main__":
    main()

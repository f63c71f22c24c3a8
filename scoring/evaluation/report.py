"""One HTML file that opens anywhere and fetches nothing."""

import base64
import io

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image
from plotly.offline import get_plotlyjs  # type: ignore[import-untyped]

from scoring.evaluation.collect import Collection, Pictured
from scoring.evaluation.examiner_tables import examiner_tables
from scoring.evaluation.figures import figures
from scoring.evaluation.separation import Json
from scoring.evaluation.tables import tables

COOL, HOT = np.array([255, 215, 0]), np.array([230, 30, 20])
OPACITY = 0.6


def render_report(results: Json, collection: Collection) -> str:
    environment = Environment(
        loader=PackageLoader("scoring", "evaluation"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("report.html").render(
        results=results,
        tables=tables(results),
        examiner_tables=examiner_tables(results),
        figures=figures(results),
        worst={
            "Diseased scans with the lowest scores": collection.lowest_diseased,
            "Normal scans with the highest scores": collection.highest_normal,
        },
        picture=lambda pictured: _picture(pictured, results["model"]["map_scale"]),
        plotly=get_plotlyjs(),
    )


def _picture(pictured: Pictured, scale: tuple[float, float]) -> str:
    """The slice beside itself under its heatmap, as a data address."""
    grey = np.repeat(pictured.pixels[..., None], 3, axis=2)
    heat = np.interp(pictured.heatmap.astype(np.float32), scale, (0, 1))[..., None]
    alpha = OPACITY * np.minimum(3 * heat, 1)
    overlaid = grey + alpha * (COOL + heat * (HOT - COOL) - grey)
    gutter = np.full((len(grey), 4, 3), 255)
    file = io.BytesIO()
    Image.fromarray(np.hstack([grey, gutter, overlaid]).astype(np.uint8)).save(
        file, "JPEG", quality=88
    )
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()

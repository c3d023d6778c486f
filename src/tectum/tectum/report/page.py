"""One self-contained page."""

import base64
from collections.abc import Mapping

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from tectum.report.charts import distance_chart, maps_chart, traces_chart
from tectum.report.digest import Digest, jpeg


def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("tectum.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["jpeg"] = jpeg
    return environment.get_template(name)


def render_report(title: str, facts: Mapping[str, str], digest: Digest) -> str:
    gaps = [abs(x.learnt / x.measured - 1) for x in digest.samples if x.measured]
    return template("report.html").render(
        title=title,
        facts=facts,
        digest=digest,
        total_ms=sum(digest.stage_ms.values()),
        median_gap=100 * float(np.median(gaps)) if gaps else None,
        distance_chart=distance_chart(digest.samples),
        traces_chart=traces_chart(digest.traces),
        maps_chart=maps_chart(digest.maps),
    )

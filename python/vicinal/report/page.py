"""Self-contained HTML pages that work offline.

A page's template extends ``base.html`` and fills its blocks ``lead``, ``content`` and ``script``.
It draws with the macros of ``parts.html``, which describes them. Everything is escaped; pass data
to a script with the ``json`` filter.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import polars as pl
from markupsafe import Markup

from vicinal import __version__
from vicinal.io.atomic import StrPath, replacing
from vicinal.io.output import plain
from vicinal.report import style

_SIGNIFICANT_DIGITS = 5
_TITLES = {"gene_a": "Gene A", "gene_b": "Gene B", "p_value": "p-value", "q_value": "q-value"}
_JSON_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&'"}


def write_page(path: StrPath, template: str, /, *, title: str, **context: Any) -> None:
    """Render ``templates/TEMPLATE`` with ``context`` and write it atomically."""
    text = environment().get_template(template).render(title=title, **context)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


@cache
def environment() -> jinja2.Environment:
    """The templates, with their filters."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("vicinal.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(json=embed_json, number=format_number)
    templates.globals.update(asset=_asset, plotly_js=_plotly_js, style=style, version=__version__)
    return templates


def embed_json(value: Any) -> Markup:
    """JSON that is safe inside a script element.

    Arrays and series become lists, a data frame ``{"names": [...], "columns": [[...], ...]}``, and
    NaN null. Floats keep five significant digits.
    """
    text = json.dumps(
        plain(value, _SIGNIFICANT_DIGITS),
        separators=(",", ":"),
        ensure_ascii=False,
        allow_nan=False,
    )
    return Markup(text.translate(_JSON_ESCAPES))


def titled(table: pl.DataFrame) -> pl.DataFrame:
    """With headings for people: ``Gene A``, ``q-value``, ``Partial correlation``."""
    return table.rename(lambda name: _TITLES.get(name, name.replace("_", " ").capitalize()))


def format_number(value: Any) -> str:
    """Whole numbers with separators, others to three digits; text stays as it is."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            return "\N{EN DASH}"
        return f"{value:,.0f}" if abs(float(value)) >= 999.5 else f"{value:.3g}"
    return "\N{EN DASH}" if value is None else str(value)


def _asset(name: str) -> Markup:
    return Markup((files("vicinal.report") / "templates" / name).read_text(encoding="utf-8"))


def _plotly_js() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())

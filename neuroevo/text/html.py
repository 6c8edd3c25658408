"""HTML for notebooks."""

import base64
from collections.abc import Mapping
from html import escape


def table(rows: Mapping[str, str]) -> str:
    cell = '<tr><th>{}</th><td style="text-align: left">{}</td></tr>'
    return f"<table>{''.join(cell.format(*map(escape, row)) for row in rows.items())}</table>"


def image(data: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img src="{source}" alt="{description}" style="max-width: 100%">'

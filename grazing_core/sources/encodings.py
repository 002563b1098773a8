"""Which encoding text is in. Excel and older GIS tools use the computer's code page, and do not say so."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.sources.tables.columns import ID_NAMES, find_column

WESTERN, CENTRAL = "cp1252", "cp1250"
# A few accents cannot tell code pages apart: offered more, detection misreads a third of Western names.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WESTERN)
SAMPLE_BYTES = 4 * 2**20
CODE_PAGES = {WESTERN: "Western European", CENTRAL: "Central European", "cp1257": "Baltic"}


def encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS, compat_names=False)
    # What follows a sample of plain ASCII is most likely UTF-8.
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def read_text(path: Path) -> str:
    return path.read_text(encoding_of(path.read_bytes()), "replace")


def require_certain_ids(table: pd.DataFrame, id_columns: Sequence[str], fix: str) -> None:
    """Ask, where text was taken as Western European and a Central European would read another id."""
    for column in id_columns or ID_NAMES:
        if not (name := find_column(table, column)) or not pd.api.types.is_string_dtype(table[name]):
            continue
        for text in table[name][~table[name].str.isascii().fillna(True)].dropna().unique():
            stored = text.encode(WESTERN, "replace")
            readings = {page: stored.decode(page, "replace") for page in CODE_PAGES}
            if readings[WESTERN] != readings[CENTRAL]:
                choices = ", ".join(
                    f"{readings[page]!r} in {page[2:]} ({CODE_PAGES[page]})" for page in readings
                )
                raise InputError(
                    f"It does not say which code page its text is in. An id reads {choices}. {fix}"
                )

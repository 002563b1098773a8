"""Which fields were declared as grass, going by the user's own columns."""

import pandas as pd

from grazing_core.sources.tables.cells import column_text
from grazing_core.sources.tables.columns import column_key

# The usual names of a column with the declared use, then those of EuroCrops and of some agencies' files.
_USE_COLUMNS = (
    *("declared_use", "declared", "declared_crop", "use", "land_use", "crop", "crop_name", "crop_type"),
    *("category", "EC_hcat_n", "gewas", "afgroede", "snar_bezeichnung"),
    *("hbn", "nutzung", "kultur", "culture"),
)
_GRASS = (
    r"gras|græs|gräs|pastur|pâtur|meadow|\bhay\b|grazing|gr(?:ü|ue)nland|wiese|weide|weiland|prairie|"
    r"betesmark|slåtter|\bvall\b|\bpasto|pastagem|pascol|\bprat[io]\b|\bprados?\b"
)
# Denials, and grasses that are grown as crops.
_NOT_GRASS = (
    rf"\b(?:no|not|non|nicht|kein|geen|sans)[\W_]*(?:{_GRASS})|"
    r"sudan|miscanthus|china|switchgrass|elephant|zaad|samen|\bseeds?\b"
)
# A code under which a larger share of the fields looks like crops is not a code for grass.
MOST_CROPS_UNDER_A_GRASS_CODE = 0.25


def use_columns(fields: pd.DataFrame) -> list[str]:
    keys = {column_key(name) for name in _USE_COLUMNS}
    return [name for name in fields if column_key(name) in keys]


def grass_declarations(
    fields: pd.DataFrame, eligible_column: str | None, not_grassland: pd.Series
) -> pd.Series:
    """For each field, what declares it as grass, such as "declared_use is pasture", or else "".

    A word for grass does, in the eligible column or a column of declared use. Where no such column speaks
    of a field, the value that made it eligible does, since a scheme's codes cannot be read.
    """
    declaration, spoken_for = pd.Series("", fields.index, "str"), pd.Series(False, fields.index)
    for column in [*use_columns(fields)[::-1], *filter(None, [eligible_column])]:
        values = column_text(fields, column)
        words = pd.Series(values.unique(), dtype="str")
        lowered = words.str.lower()
        is_grass = values.isin(words[lowered.str.contains(_GRASS) & ~lowered.str.contains(_NOT_GRASS)])
        declaration = declaration.mask(is_grass, f"{column} is " + values)
        if is_grass.any():
            spoken_for |= values != ""
        elif column != eligible_column:  # A crop's name speaks even where no field is grass. A code does not.
            spoken_for |= values.str.contains(r"[A-Za-z]{3}")
    if eligible_column:
        codes = column_text(fields, eligible_column)
        for_grass = not_grassland.groupby(codes).transform("mean") <= MOST_CROPS_UNDER_A_GRASS_CODE
        declaration = declaration.mask(for_grass & ~spoken_for, f"{eligible_column} is " + codes)
    return declaration

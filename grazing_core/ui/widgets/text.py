"""Text on a page: users' words as they are, and messages with controls named in place of options."""

import re
from tempfile import gettempdir

_JOINER = "\u2060"
# How the name of the temporary folder of uploads begins.
UPLOADS = "grazing-uploads-"
# The label of the control for each option that a message may offer.
CONTROLS = {
    "--afresh": "Call off the open visits of earlier plans",
    "--allow-moved": "Move the data with the ids",
    "--area": "An area to cover whole",
    "--bands": "Band names",
    "--block-size": "Block size",
    "--classifier": "Map with",
    "--crs": "Coordinate system",
    "--date-order": "Order of dates",
    "--eligible": "Eligible values",
    "--eligible-column": "Column that says which fields are eligible",
    "--fields": "Fields",
    "--from": "From",
    "--grass": "Labels that mean grass",
    "--holding-column": "Column of holdings",
    "--id-column": "Id column",
    "--keep": "Keep",
    "--label-column": "Label column",
    "--layer": "Layer",
    "--model": "Model",
    "--offset": "Offset",
    "--orbit": "Radar passes",
    "--own-sample": "My own random points",
    "--plan": "Issued plan",
    "--reference": "Land-use map",
    "--reference-column": "Column of classes",
    "--resolution": "Pixel size",
    "--samples": "Labelled samples",
    "--scale": "Scale",
    "--segment-ha": "Segment size (hectares)",
    "--sensors": "Sensors",
    "--sheet": "Sheet",
    "--source": "The CNN-LSTM sees",
    "--stac-url": "Address of the catalogue",
    "--threshold": "Grass from a probability of",
    "--to": "To",
    "--units": "Units",
    "--visit": "Budget",
    "--visits": "Budget",
    "--year": "Year",
}
DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first"}
# Where the work of each command that a message may offer is done.
_PLACES = {
    "close": "“Close or reopen a season” on the Overview",
    "detect": "“Run detection”",
    "fetch": "the Data page's Fetch tab",
    "grass-area": "the Grassland map page's Area estimate tab",
    "grass-compare": "the Grassland map page's Models tab",
    "grassland": "the Grassland map page's New map tab",
    "history": "the Data page's History tab",
    "import": "the Data page's Import tab",
    "init PROJECT --season": "the Data page's Season tab",
    "init --season": "the Data page's Season tab",
    "init": "the Data page's Boundaries tab",
    "label": "the Data page's Labels tab",
    "models": "the Model page",
    "plan": "the Inspections page's Plan tab",
    "repair": "“Check and repair” (the Data page's Projects tab)",
    "report-wording": "the Reports page",
    "rules": "the Rules page",
    "train": "the Model page",
    "update": "“Bring the season up to date” on the Overview",
    "undo": "the Data page's History tab",
}
_OPTION = re.compile(rf"(as in )?({'|'.join(CONTROLS)})(?![\w-])(?: FILE)?( ?)")
_QUOTED_OPTION = re.compile(r"`(--[^`]*)`")
_COMMAND = re.compile(rf"(^|(?<=\. ))?(?:([Rr])un )?`grazing ({'|'.join(_PLACES)})\b[^`]*`")


def plain(text: object) -> str:
    """Text that Markdown shows as it is: no links, pictures, formulas, colours or emoji."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", str(text))
    # Addresses, :codes: and arrows are recognised after escapes are resolved, so they are broken up too.
    return re.sub(r"\\[:@](?=\S)|(?i:www)(?=\\\.)|\\[-<>](?=\\[-=>])", rf"\g<0>{_JOINER}", escaped)


def in_page_words(message: object) -> str:
    """A verb's message, ready for Markdown. An option that introduces an example value is simply dropped."""

    def place(found: re.Match[str]) -> str:
        words = f"use {_PLACES[found[3]]}" if found[2] else _PLACES[found[3]]
        begins_sentence = found[1] is not None or found[2] == "R"
        return words[0].upper() + words[1:] if begins_sentence else words

    def control(found: re.Match[str]) -> str:
        if found[1] == "as in " and found[3]:
            return found[1]
        return f"{found[1] or ''}“{CONTROLS[found[2]]}”{found[3]}"

    # An upload is known by its name, and not by where the server keeps it.
    uploads = rf"{re.escape(gettempdir())}[/\\]{UPLOADS}\w+[/\\][-\w]+[/\\]"
    text = _COMMAND.sub(place, re.sub(uploads, "", str(message)))
    lines = _OPTION.sub(control, _QUOTED_OPTION.sub(r"\1", text)).splitlines()
    return "  \n".join(map(plain, lines))

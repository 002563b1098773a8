"""Dates as people, spreadsheets and satellite services spell them."""

import re
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.sources.tables.cells import UnreadableCell, cell_error, convert_cells, plain_form

DATE_ORDERS = ("dmy", "mdy")
FIRST_YEAR, LAST_YEAR = 1972, 2099
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
SPREADSHEET_EPOCH = date(1899, 12, 30)
# Both lie in the 23rd century.
LAST_SERIAL_DAY, LAST_SECOND = 120_000, 1e10
MILLISECONDS_A_DAY = 86_400_000

# A second date, as in "01.06.2020, 20.07.2020", is no time of day.
_TIME = r"(?:(?:t|,? +)(?!\d{4}[-/.]\d\d?[-/.]|\d\d?\.\d\d?\.\d{4})\d\d?[:.]?\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/._] ?(\d\d?)[-/._] ?(\d\d?)\.?{_TIME}")
# Earth Engine's image ids have the numbers of merged collections in front, and for HLS the tile.
_COMPACT = re.compile(r"(?:\d{1,2}_)*(?:t\d\d[a-z]{3}_)?((?:19|20)\d\d)(\d\d)(\d\d)(?:[t_].*)?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{{4}}|\d\d)\.?{_TIME}")
# Excel saves Earth Engine's 1.577960859747E12 as 1.58E+12, which is right to four months.
_ROUNDED = re.compile(r"1[.,]\d\de\+12")
_DAY_MONTH_NAME = re.compile(
    rf"(?:[a-z]+,? )?(\d\d?)(?:st|nd|rd|th)?\W*([a-z]{{3,}})\W*(\d{{4}}|\d\d){_TIME}"
)
_MONTH_NAME_DAY = re.compile(rf"(?:[a-z]+,? )?([a-z]{{3,}})\W+(\d\d?)(?:st|nd|rd|th)?\W+(\d{{4}}){_TIME}")
_YEAR_LAST_IN_A_NAME = re.compile(r"(?<![A-Za-z\d])[0-3]?\d([-_.])[0-3]?\d\1(19|20)\d\d(?!\d)")
_IN_A_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_./ ]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])"
    r"(?:[tT_ ]?([01]\d|2[0-3])[-_:]?([0-5]\d)[-_:]?([0-5]\d))?(?!\d)"
)
# NASA's year and day of the year, as in HLS.S30.T33TWN.2023125T095012 or doy2023125.
_DAY_OF_YEAR_IN_A_NAME = re.compile(r"(?<=doy)20\d\d[0-3]\d\d|(?<!\d)20\d\d[0-3]\d\dT\d{6}(?!\d)")


def as_dates(column: pd.Series, order: str | None = None, repeats: np.ndarray | None = None) -> pd.Series:
    """Cells as calendar days, each as written, without its time or zone.

    Whether 01/02/2024 has the day first follows from `order` ("dmy" or "mdy") or from the other cells.
    A date in the future is refused: all that is imported has been observed, so it is a slip.
    `repeats` says how many rows each cell stands for.
    """
    if order not in (None, *DATE_ORDERS):
        raise InputError(f"{order!r} is not a date order. Use dmy or mdy.")
    if pd.api.types.is_datetime64_any_dtype(column):
        days = column.dt.tz_localize(None).dt.normalize().astype("datetime64[us]")
    else:
        known_order = order or _order_shown_by(column)
        days = convert_cells(column, lambda cell: _date(cell, known_order), "datetime64[us]")
        _refuse_half_converted(column, days)
    if (ahead := is_future(days)).any():
        first, count = ahead.argmax(), ahead.sum() if repeats is None else repeats[ahead].sum()
        more = f" So do {count - 1:,} more." if count > 1 else ""
        fix = f"Correct it, or delete it.{' Check --date-order too.' if order else ''}"
        raise cell_error(column, first, f"lies in the future ({days.iloc[first]:%d %B %Y}).{more} {fix}")
    return days


def is_future(days: pd.Series | pd.Timestamp) -> Any:
    """Whether each is later than tomorrow, which has begun in another time zone."""
    return days >= pd.Timestamp(date.today() + timedelta(days=2))


def is_date(text: str) -> bool:
    """Whether a column name is a date, in either order."""
    for order in DATE_ORDERS:
        try:
            return _date(text, order) is not None
        except UnreadableCell:
            continue
    return False


def split_date(name: str) -> tuple[pd.Timestamp | None, str]:
    """The first date that starts with its year in a name, with its time if any, and the rest of the name."""
    try:
        if found := _DAY_OF_YEAR_IN_A_NAME.search(name):
            moment = pd.Timestamp(datetime.strptime(found[0], "%Y%jT%H%M%S" if "T" in found[0] else "%Y%j"))
        elif found := _IN_A_NAME.search(name):
            year, _, month, day, *time = found.groups(default="0")
            moment = pd.Timestamp(*map(int, (year, month, day, *time)))
        else:
            return None, name
    except ValueError:
        return None, name
    return moment, f"{name[: found.start()]} {name[found.end() :]}"


def date_in_name(name: str, order: str | None) -> pd.Timestamp | None:
    """The date in a file's name, whether its year comes first or last."""
    moment, _ = split_date(name)
    if moment or not (found := _YEAR_LAST_IN_A_NAME.search(name)):
        return moment
    cell = found[0].replace("_", "-")
    try:
        return pd.Timestamp(_date(cell, order or _order_shown_by(pd.Series([cell]))))
    except UnreadableCell as error:
        raise InputError(f"Its name has {found[0]!r}, which {error}") from None


def _order_shown_by(column: pd.Series) -> str | None:
    found = [
        match for cell in column.dropna().unique() if (match := _YEAR_LAST.fullmatch(plain_form(cell) or ""))
    ]
    if _may_start_with_year(found):
        raise InputError(
            f"A date such as {found[0][0]!r} may begin with its year or with its day. Write years in full, "
            "or give --date-order dmy if the day comes first."
        )
    if any(int(match[1]) > 12 for match in found):
        return "dmy"
    if any(int(match[3]) > 12 for match in found):
        return "mdy"
    # No country that writes dates with dots puts the month first.
    return "dmy" if all(match[2] == "." for match in found) else None


def _may_start_with_year(dates: list[re.Match[str]]) -> bool:
    """As in 21-06-15, where the first parts are a few of Sentinel's years and the last parts are many."""
    if not dates or any(len(match[4]) > 2 for match in dates):
        return False
    firsts, lasts = ({int(match[part]) for match in dates} for part in (1, 4))
    return min(firsts) > 12 and len(firsts) < len(lasts)


def _refuse_half_converted(column: pd.Series, days: pd.Series) -> None:
    """Excel set to the other order swaps day and month where it can, and leaves the other dates as text."""
    text = column.astype("str")
    is_text, is_converted = text.str.match(r"\d\d?[-/]\d\d?[-/]"), text.str.match(r"\d{4}-")
    could_swap = days.dt.day <= len(MONTHS)
    swapped = is_converted & (days.dt.day != days.dt.month)
    if is_text.any() and swapped.any() and could_swap[is_converted].all() and not could_swap[is_text].any():
        fault = (
            f"may have had its day and month swapped by a spreadsheet that left {text[is_text].iloc[0]!r} as "
            "text. Use the original file, or write all dates as 2024-06-30."
        )
        raise cell_error(column, int(swapped.argmax()), fault)


def _date(cell: object, order: str | None) -> date | None:
    if (text := plain_form(cell)) is None:
        return None
    if _ROUNDED.fullmatch(text) and float(text.replace(",", ".")) % MILLISECONDS_A_DAY:
        raise UnreadableCell("is a time that a spreadsheet has rounded. Use the original file.")
    try:
        day = _spelled_date(text, order) or _counted_date(float(text.replace(",", ".")))
    except (ValueError, OverflowError):
        day = None
    if day is None or not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise UnreadableCell("is not a date, or is not written like the others. Write dates as 2024-06-30.")
    return day


def _spelled_date(text: str, order: str | None) -> date | None:
    if found := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return date(int(found[1]), int(found[2]), int(found[3]))
    if found := _YEAR_LAST.fullmatch(text):
        first, second = int(found[1]), int(found[3])
        if order is None and first != second:
            raise UnreadableCell(
                "is ambiguous: the day or the month could come first. "
                "Give --date-order dmy or mdy, or write dates as 2024-06-30."
            )
        day, month = (second, first) if order == "mdy" else (first, second)
        return date(_full_year(found[4]), month, day)
    if found := _DAY_MONTH_NAME.fullmatch(text):
        return date(_full_year(found[3]), MONTHS.index(found[2][:3]) + 1, int(found[1]))
    if found := _MONTH_NAME_DAY.fullmatch(text):
        return date(int(found[3]), MONTHS.index(found[1][:3]) + 1, int(found[2]))
    return None


def _counted_date(number: float) -> date:
    """A spreadsheet's serial day, or seconds or milliseconds since 1970. Their ranges do not overlap."""
    if number < LAST_SERIAL_DAY:
        return SPREADSHEET_EPOCH + timedelta(days=int(number))
    return date(1970, 1, 1) + timedelta(seconds=number / 1000 if number > LAST_SECOND else number)


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= FIRST_YEAR % 100 else 2000)

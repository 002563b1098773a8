"""Translating the reason for a result, sentence by sentence, by patterns such as "Cut around $day."

Reasons are stored as English text. A pattern is such a sentence with a $name for each date and number.
"""

import re
from collections import Counter
from collections.abc import Iterable
from string import Template

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DATE = rf"(?P<day>\d\d?) (?P<month>{'|'.join(_MONTHS)})(?: (?P<year>\d{{4}}))?"
# The first of two days in one month is written without it, as in "12 and 17 June".
_BARE_DAY = rf"\d\d?(?= (?:and|to) \d\d? (?:{'|'.join(_MONTHS)}))"
_VALUE = re.compile(rf"\b(?:(?P<date>{_DATE}|{_BARE_DAY})|\d+(?:[.,/]\d+)*)")


def sentences(reason: str) -> list[str]:
    return re.split(r"(?<=[.:]) (?=[A-Z])", reason) if reason else []


def pattern_of(sentence: str) -> str:
    counts = Counter[str]()

    def name(found: re.Match[str]) -> str:
        kind = "day" if found["date"] else "number"
        counts[kind] += 1
        return f"${kind}{counts[kind]}"

    return _VALUE.sub(name, sentence.replace("$", "$$"))


def patterns_of(reasons: Iterable[str]) -> list[str]:
    return sorted(set(map(pattern_of, {sentence for reason in reasons for sentence in sentences(reason)})))


def values_in(sentence: str, pattern: str) -> dict[str, str] | None:
    """What the pattern's names stand for in a sentence. None if it is another sentence."""
    template = Template(pattern)
    names = template.get_identifiers()
    opening, *words = template.safe_substitute(dict.fromkeys(names, "\0")).split("\0")
    # No group gives back what it has matched, so no pattern can take long.
    groups = "".join(
        f"(?>(.+?){re.escape(after)}{'$' if count == len(words) else ''})"
        for count, after in enumerate(words, 1)
    )
    if not (found := re.fullmatch(re.escape(opening) + groups, sentence)):
        return None
    values = dict(zip(names, found.groups()))
    # Otherwise a last $day would take in the rest of a longer sentence.
    counted = (value for name, value in values.items() if re.fullmatch(r"(day|number)\d*", name))
    return values if all(map(_VALUE.fullmatch, counted)) else None


def date_in(value: str) -> tuple[int, int, str | None] | None:
    """The day, the month and any year, if the value is a date."""
    found = re.fullmatch(_DATE, value)
    return (int(found["day"]), _MONTHS.index(found["month"]) + 1, found["year"]) if found else None

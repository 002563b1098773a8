"""The words of the farmer's report, which an agency edits.

They are plain text with $names to fill in (`string.Template`), so a file from anyone can run nothing.
"""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from string import Template
from typing import Any, Self

import pandas as pd
import tomli_w

from grazing_core.errors import InputError
from grazing_core.inspection.views import farmer_reasons
from grazing_core.wording import listed, quoted

_EVERYWHERE = {"holding", "season", "today"}
_NAMES, _REASONS = "names.", "reasons."
_MONTHS, _SHORT_MONTH = 12, 3


def usual_wording() -> str:
    return Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Wording:
    """`lines` are keyed like "title" or "results.met". `common` has the values that any line may use."""

    lines: dict[str, str]
    common: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        usual = _flat(tomllib.loads(usual_wording()))
        try:
            given = _flat(tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(_unreadable(text, error)) from error
        for key, line in given.items():
            _check(key, line, usual)
        if len((usual | given)["months"].split()) != _MONTHS:
            raise InputError("The wording's 'months' needs twelve names, with spaces between them.")
        return cls(usual | given)

    def __call__(self, key: str, **values: object) -> str:
        return Template(self.lines[key]).safe_substitute(self.common, **values).strip()

    def name(self, word: str) -> str:
        return self(_NAMES + word) if _NAMES + word in self.lines else word

    def reason(self, english: str) -> str:
        """A sentence that no pattern fits stays as it is."""
        return " ".join(filter(None, map(self._sentence, farmer_reasons.sentences(english))))

    def untranslated(self, reasons: Iterable[str]) -> list[str]:
        """The patterns of those that would stay English in a report in another language."""
        if self("language").startswith("en") or "$reason" not in self.lines["why"]:
            return []
        sentences = {sentence for reason in reasons for sentence in farmer_reasons.sentences(reason)}
        return farmer_reasons.patterns_of(one for one in sentences if not self._pattern_for(one))

    def month(self, number: int) -> str:
        return self.lines["months"].split()[number - 1]

    def short_month(self, number: int) -> str:
        """Three letters, or as many more as tell it from the others, such as juin from juillet."""
        name, length = self.month(number), _SHORT_MONTH
        others = set(self.lines["months"].split()) - {name}
        while length < len(name) and any(other.startswith(name[:length]) for other in others):
            length += 1
        return name[:length]

    def date(self, day: pd.Timestamp, key: str = "date") -> str:
        return self(key, day=day.day, month=self.month(day.month), year=day.year)

    def decimal(self, number: float) -> str:
        return f"{number:.2f}".replace(".", self("decimal_mark"))

    def _pattern_for(self, sentence: str) -> str | None:
        """Of the translated ones that fit, the longest, which says most."""
        patterns = (key.removeprefix(_REASONS) for key in self.lines if key.startswith(_REASONS))
        translated = (one for one in patterns if self.lines[_REASONS + one] != one)
        fitting = (one for one in translated if farmer_reasons.values_in(sentence, one) is not None)
        return max(fitting, key=len, default=None)

    def _sentence(self, english: str) -> str:
        if (pattern := self._pattern_for(english)) is None:
            return english
        values = farmer_reasons.values_in(english, pattern) or {}
        filled = {name: self._value(value) for name, value in values.items()}
        return Template(self.lines[_REASONS + pattern]).safe_substitute({**self.common, **filled}).strip()

    def _value(self, english: str) -> str:
        if date := farmer_reasons.date_in(english):
            day, month, year = date
            return self("date" if year else "short_date", day=day, month=self.month(month), year=year)
        is_decimal = re.fullmatch(r"\d+\.\d+", english)
        return english.replace(".", self("decimal_mark")) if is_decimal else self.name(english)


def with_reasons(text: str, reasons: Iterable[str]) -> str:
    """A wording's text with a line to translate for each sentence of these reasons that lacks one."""
    known = _flat(tomllib.loads(text))
    usual = tomllib.loads(usual_wording())["reasons"]
    offered = {one: one for one in farmer_reasons.patterns_of(reasons)} | usual
    if not (lines := tomli_w.dumps({one: offered[one] for one in offered if _REASONS + one not in known})):
        return text
    if heading := re.search(r"^\[reasons\].*\n", text + "\n", re.MULTILINE):
        return f"{text[: heading.end()].rstrip()}\n{lines}{text[heading.end() :]}"
    is_spelled_otherwise = any(key.startswith(_REASONS) for key in known)
    return text if is_spelled_otherwise else f"{text.rstrip()}\n\n[reasons]\n{lines}"


def _flat(document: dict[str, Any]) -> dict[str, Any]:
    lines: dict[str, Any] = {}
    for key, value in document.items():
        if isinstance(value, dict):
            lines |= {f"{key}.{name}": line for name, line in value.items()}
        else:
            lines[key] = value
    return lines


def _unreadable(text: str, error: Exception) -> str:
    """With the line itself, since the page's box does not number them."""
    found = re.search(r"at line (\d+)", str(error))
    place = "in " + quoted(text.split("\n")[int(found[1]) - 1].strip()) if found else "there"
    return f"The wording is not valid TOML: {error}. Check the quotes {place}."


def _check(key: str, line: object, usual: Mapping[str, str]) -> None:
    if key not in usual and not key.startswith((_NAMES, _REASONS)):
        nearest = get_close_matches(key, usual, 1, 0)[0]
        raise InputError(f"The wording has no line called {quoted(key)}. The nearest is {nearest!r}.")
    if not isinstance(line, str):
        raise InputError(f"The wording's {quoted(key)} must be text. Put it in quotes.")
    if not Template(line).is_valid():
        raise InputError(f"The wording's {quoted(key)} has a $ without a name. For a dollar sign, write $$.")
    english = key if key.startswith(_REASONS) else usual.get(key, "")
    known = _EVERYWHERE | set(Template(english).get_identifiers())
    if unknown := sorted(set(Template(line).get_identifiers()) - known):
        choices = ", ".join(f"${name}" for name in sorted(known))
        raise InputError(f"The wording's {quoted(key)} cannot fill in {listed(unknown)}. It knows {choices}.")

"""Users' words for what happened on a field, turned into the project's."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import pandas as pd

from grazing_core.errors import InputError
from grazing_core.labels import GRAZED, GRAZED_AND_MOWN, GRAZING, MOWING, MOWN, NO_ACTIVITY
from grazing_core.sources.notices import listed, quoted

IGNORE = "ignore"

_GRAZED_WORDS = ("grazed", "grazing")
_MOWN_WORDS = ("mown", "mowed", "mowing", "cut")
# Only words with one meaning. "Not grazed" may have been mown, and "pasture" may lie idle.
LABEL_WORDS = {
    **dict.fromkeys(_GRAZED_WORDS, GRAZED),
    **dict.fromkeys(_MOWN_WORDS, MOWN),
    **{
        words: GRAZED_AND_MOWN
        for grazed in _GRAZED_WORDS
        for mown in _MOWN_WORDS
        for words in (f"{grazed} {mown}", f"{mown} {grazed}")
    },
    "no activity": NO_ACTIVITY,
}
EVENT_WORDS = {**dict.fromkeys(_GRAZED_WORDS, GRAZING), **dict.fromkeys(_MOWN_WORDS, MOWING)}

WordMap = Mapping[str, str] | Sequence[str]


class UnknownWords(InputError):
    """`words` counts the rows of each word that needs a meaning, which is one of `meanings`."""

    words: dict[str, int]
    meanings: list[str]


def translate(words: pd.Series, vocabulary: Mapping[str, str], mapping: WordMap | None) -> pd.Series:
    """Each word's meaning, or "ignore". The user's `mapping` is a dictionary or a list of WORD=MEANING."""
    meanings = [*dict.fromkeys(vocabulary.values()), IGNORE]
    own = {}
    for word, meaning in _pairs(mapping or {}):
        if (known := {**vocabulary, IGNORE: IGNORE}.get(_key(meaning))) is None:
            raise InputError(
                f"--map gives {quoted(word)} the meaning {quoted(meaning)}. Use {listed(meanings)}."
            )
        own[_plain(word)] = known
    counts = words.value_counts()
    found = {word: own.get(_plain(word)) or vocabulary.get(_key(word)) for word in counts.index}
    if unknown := [word for word, meaning in found.items() if meaning is None]:
        error = UnknownWords(
            f"The column {quoted(words.name)} has words without a known meaning: {listed(unknown, 20)}. "
            f"Say what each means with --map, as in --map {quoted(f'{unknown[0]}={meanings[0]}')}. "
            f"The meanings are {listed(meanings)}."
        )
        error.words, error.meanings = {word: int(counts[word]) for word in unknown}, meanings
        raise error
    return words.map(found).astype("str")


def _pairs(mapping: WordMap) -> list[tuple[str, str]]:
    if isinstance(mapping, Mapping):
        return [(str(word), meaning) for word, meaning in mapping.items()]
    entries = [mapping] if isinstance(mapping, str) else mapping
    if malformed := [entry for entry in entries if "=" not in entry]:
        raise InputError(f"--map has {listed(malformed)}. Write each as WORD=MEANING, as in 'hay=mown'.")
    return [(word, meaning) for word, _, meaning in (entry.rpartition("=") for entry in entries)]


def _plain(word: str) -> str:
    return unicodedata.normalize("NFKC", word).strip().casefold()


def _key(word: str) -> str:
    """Without case, joining marks and "and". A question mark or a slash leaves the word in doubt."""
    return " ".join(part for part in re.split(r"[\s_+&,.-]+", _plain(word)) if part and part != "and")

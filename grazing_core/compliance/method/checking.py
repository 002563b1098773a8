"""One rule in one season: each field's result, a dated reason, and the chance that the rule is broken."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from grazing_core.compliance.method.answers import Case, decide
from grazing_core.compliance.method.cut_chance import FITTED, CutChance, with_unseen_cuts
from grazing_core.compliance.method.rules import Kind, Rule
from grazing_core.compliance.method.sightings import Period, Seen, Sightings
from grazing_core.ids import positions
from grazing_core.labels import (
    CANNOT_TELL,
    GRAZING,
    MET,
    MOWING,
    NOT_ASSESSABLE,
    NOT_GRASSLAND,
    NOT_MET,
    OK,
    PENDING,
    PLOUGHING,
    STATUSES,
    SUSPECT,
    Find,
)

# Of the chance that a rule is broken. To accuse takes more certainty than to clear.
MET_UP_TO, NOT_MET_FROM = 0.2, 0.88
# Where the verdicts are about grazing, a field counts as used below this chance of no activity.
SURELY_USED = 0.05
# From this share of the growing days, a period is as good as the season.
NEARLY_THE_SEASON = 0.95
# A drop is taken for a cut, and not for hard grazing, where this share of such used fields is mown.
LIKELY_MOWN = 0.5
# Across a longer gap, grass that only faded is too often taken for cut.
WIDEST_ACCUSING_DAYS = 35
# Assumed, not measured. A grazed field has animals on it in this many independent spells a season;
# and, where grazing was dated inside a period, it was there in this share of cases.
GRAZING_SPELLS, DATED_GRAZING = 3, 0.95
# Assumed, not measured: the chance of a breach where the ground looked bare or wooded, doubtful, or grass.
SEEN_NOT_GRASS, MAYBE_NOT_GRASS, SEEN_GRASS = 0.85, 0.2, 0.002
# A field can be ploughed, and green again, within this many blind growing days.
RESEEDING_DAYS = 35
# The bounds of a day, for a period without one.
_FAR = 10_000

_NO_USE = (
    "No grazing or mowing was seen {period}, and the grass looks left standing. Light grazing can "
    "look the same, so only a visit can prove it."
)
_NO_GRAZING = "No sign of grazing was seen {period}."
_CUT_LATER = "No cut was seen {period}. The next was {window}."
_SOIL = "Bare soil appeared {window}"
_TOO_CLOSE = ": too close to call for a rule that runs {period}."
_STILL_OPEN = "The rule runs {period}, and the pictures so far end on {day}."


def check(rule: Rule, seen: Seen, cut_chance: CutChance = FITTED) -> pd.DataFrame:
    """Indexed like the verdicts: `result`, `reason`, `chance` (NaN where nothing is known), and
    `last_sign`, the day after which the season's last sign of what the rule is about appeared.
    `last_sign_in_time` leaves out the signs that came after the rule's period."""
    period = Period.of(rule, seen)
    checker = _Checker(rule, period, cut_chance)
    cases, chance = {
        Kind.ACTIVITY: checker.activity,
        Kind.MOWING: checker.mowing,
        Kind.NO_MOWING: checker.mowing,
        Kind.GRAZING: checker.grazing,
        Kind.NO_PLOUGHING: checker.ground,
        Kind.GRASS_COVER: checker.ground,
    }[rule.kind]()
    unseen = checker.status == NOT_ASSESSABLE
    outside = Case(period.first > period.last, CANNOT_TELL, "The rule has no day in the season.")
    first = [
        outside,
        Case(unseen & seen.provisional, PENDING, seen.verdicts["reason"]),
        Case(unseen, CANNOT_TELL, seen.verdicts["reason"]),
    ]
    answers = decide([*first, *cases], period)
    return answers.assign(
        chance=np.where(unseen | outside.applies, np.nan, chance),
        last_sign=checker.last_sign(seen.length),
        last_sign_in_time=checker.last_sign(period.last),
    )


@dataclass(frozen=True)
class _Checker:
    """Each kind of rule gives its cases, of which the first that applies decides, and each field's chance."""

    rule: Rule
    period: Period
    cut_chance: CutChance

    def mowing(self) -> tuple[list[Case], np.ndarray]:
        is_duty = self.rule.kind.is_duty
        cut = with_unseen_cuts(self.seen_cut, self.period)
        chance = 1 - cut if is_duty else cut
        if_cut, if_not = (MET, NOT_MET) if is_duty else (NOT_MET, MET)
        was_cut = self.cut_inside & (self.seen_cut >= (1 - MET_UP_TO if is_duty else NOT_MET_FROM))
        if not is_duty:
            was_cut &= (
                self.cuts.inside["latest"] - self.cuts.inside["earliest"] <= WIDEST_ACCUSING_DAYS
            ).to_numpy()
        uncut = cut <= (1 - NOT_MET_FROM if is_duty else MET_UP_TO)
        cases = [
            Case(was_cut & self.looks_mown, if_cut, "Cut {window}.", self.cuts.inside),
            self.not_grass,
            *self.waiting,
            Case(was_cut, CANNOT_TELL, "Cut or grazed down {window}. The two look alike.", self.cuts.inside),
            *self.doubts_about_cuts,
            *self.doubts_about_gaps,
            Case(uncut & self.cut_later["earliest"].notna(), if_not, _CUT_LATER, self.cut_later),
            Case(uncut, if_not, "No cut was seen {period}."),
            Case(True, CANNOT_TELL, "No clear cut was seen {period}, but a faint one cannot be ruled out."),
        ]
        return cases, np.where(self.not_grass.applies & ~self.cuts.any_inside, np.nan, chance)

    def activity(self) -> tuple[list[Case], np.ndarray]:
        verdicts, no_activity = self.period.seen.verdicts, self.probability("p_no_activity")
        cut_elsewhere = self.has_cuts & ~self.cuts.any_inside & ~self.cuts.any_astride
        whole = (self.period.share >= NEARLY_THE_SEASON) & ~cut_elsewhere
        uncut = 1 - with_unseen_cuts(self.seen_cut, self.period)
        chance = np.where(whole, no_activity, np.maximum(no_activity, uncut * (1 - self.grazed_in_period)))
        # A drop shows use, whether a mower or animals made it.
        taken = self.cut_inside & ((self.seen_cut >= 1 - MET_UP_TO) | (self.status == OK))
        used = (self.status == OK) | (self.requires_grazing & (taken | (no_activity < SURELY_USED)))
        dated = used & ~self.cuts.any_astride & (chance <= MET_UP_TO)
        cases = [
            self.not_grass,
            Case(self.cover_doubt, CANNOT_TELL, verdicts["cover_reason"]),
            Case(taken & self.looks_mown & used, MET, "Cut {window}.", self.cuts.inside),
            Case(taken & used, MET, "Cut or grazed down {window}.", self.cuts.inside),
            Case(dated & self.spells.any_inside, MET, "Signs of grazing {window}.", self.spells.inside),
            Case(
                (dated & ~self.period.running) | (used & whole), MET, "The grass shows signs of use {period}."
            ),
            *self.waiting,
            *self.left_standing,
            *self.doubts_about_cuts,
            *self.doubts_about_gaps,
            Case(whole, CANNOT_TELL, "No cut was seen {period}, and the signs of use are too weak to judge."),
            Case((chance >= NOT_MET_FROM) & ~self.any_spell, NOT_MET, "No cut or grazing was seen {period}."),
            Case(True, CANNOT_TELL, "No cut was seen {period}, and light grazing cannot be dated."),
        ]
        return cases, np.where(taken & used, np.fmin(chance, 1 - self.seen_cut), chance)

    def grazing(self) -> tuple[list[Case], np.ndarray]:
        chance = 1 - self.grazed_in_period
        may_be_mown = self.has_cuts | (self.probability("p_mown") >= LIKELY_MOWN)
        # Verdicts that required grazing know whether their model tells it apart on mown fields.
        told_apart = ~may_be_mown | (self.requires_grazing & self.status.isin((OK, SUSPECT)))
        grazed = told_apart & (chance <= MET_UP_TO) & ~self.cover_doubt
        ungrazed = told_apart & (chance >= NOT_MET_FROM) & ~self.any_spell
        cases = [
            self.not_grass,
            Case(grazed & self.spells.any_inside, MET, "Signs of grazing {window}.", self.spells.inside),
            Case(grazed & ~self.period.running, MET, "The grass shows signs of grazing {period}."),
            *self.waiting,
            Case(~told_apart, CANNOT_TELL, "It looks mown, which hides whether it was also grazed {period}."),
            *self.doubts_about_gaps,
            Case(ungrazed & (self.probability("p_grazed") <= 1 - NOT_MET_FROM), NOT_MET, _NO_GRAZING),
            Case(True, CANNOT_TELL, "The signs of grazing {period} are too weak to judge."),
        ]
        return cases, chance

    def ground(self) -> tuple[list[Case], np.ndarray]:
        """A season's crop may be sown before its first day, so a period without dates has open ends."""
        verdicts, period = self.period.seen.verdicts, self.period
        is_cover = self.rule.kind is Kind.GRASS_COVER
        opens = period.first if self.rule.first and not is_cover else -_FAR
        ploughings = replace(period, first=opens, last=period.last if self.rule.last else _FAR).sightings(
            PLOUGHING
        )
        ever = replace(period, first=-_FAR, last=_FAR).sightings(PLOUGHING)
        not_grass, later = self.status == NOT_GRASSLAND, (ever.inside["earliest"] > period.last).to_numpy()
        broken = not_grass & (ploughings.any_inside | (is_cover & ~ever.any_inside))
        may_be_trees = is_cover & (verdicts["cover"] != "grass").to_numpy() & ~not_grass & (self.status != OK)
        unsure = self.cover_doubt | may_be_trees | (ever.any_inside & ~later)
        cases = [
            Case(broken, NOT_MET, verdicts["cover_reason"].fillna(verdicts["reason"])),
            Case(ploughings.any_astride, CANNOT_TELL, _SOIL + _TOO_CLOSE, ploughings.astride),
            Case(later, MET, _SOIL + ", after the rule's period, which runs {period}.", ever.inside),
            Case(
                ever.any_inside, CANNOT_TELL, _SOIL + ". Tillage {period} would not stand out.", ever.inside
            ),
            *self.waiting,
            Case(unsure & verdicts["cover_reason"].notna(), CANNOT_TELL, verdicts["cover_reason"]),
            *self.doubts_about_gaps_in_ground,
            Case(unsure, CANNOT_TELL, "It is not clear that it was grass {period}."),
            Case(
                True, MET, "It stayed in grass {period}." if is_cover else "No bare soil was seen {period}."
            ),
        ]
        doubtful = unsure | ploughings.any_astride
        return cases, np.select([broken, doubtful], [SEEN_NOT_GRASS, MAYBE_NOT_GRASS], SEEN_GRASS)

    def last_sign(self, until: int) -> pd.Series:
        seen, kind = self.period.seen, self.rule.kind
        about = {Kind.GRAZING: GRAZING, Kind.NO_PLOUGHING: PLOUGHING, Kind.GRASS_COVER: PLOUGHING}
        events = seen.of_kind(about.get(kind, MOWING))
        last = seen.highest(events, events["earliest"] <= until, after=events["earliest"])["after"]
        return seen.start + pd.Series(last.to_numpy().astype("timedelta64[D]"))

    def probability(self, name: str) -> np.ndarray:
        return self.period.seen.verdicts[name].to_numpy(float)

    @cached_property
    def status(self) -> pd.Categorical:
        codes = positions(self.period.seen.verdicts["status"], pd.Index(STATUSES))
        return pd.Categorical.from_codes(codes, STATUSES)

    @property
    def requires_grazing(self) -> bool:
        return self.period.seen.find is Find.NOT_GRAZED

    @cached_property
    def cover_doubt(self) -> np.ndarray:
        return self.period.seen.verdicts["cover_doubt"].eq(True).to_numpy(bool)

    @cached_property
    def has_cuts(self) -> np.ndarray:
        """A model without a detector of its own lists drops as events, and counts none as a cut."""
        return (self.period.seen.verdicts["cuts"].fillna(0) > 0).to_numpy(bool)

    @cached_property
    def cuts(self) -> Sightings:
        return self.period.sightings(MOWING)

    @cached_property
    def spells(self) -> Sightings:
        return self.period.sightings(GRAZING)

    @property
    def any_spell(self) -> np.ndarray:
        return np.asarray(self.spells.any_inside | self.spells.any_astride)

    @cached_property
    def seen_cut(self) -> np.ndarray:
        return self.cut_chance.seen(self.period, self.cuts)

    @cached_property
    def cut_inside(self) -> np.ndarray:
        """While a season runs, a drop on the newest picture may yet prove to be haze."""
        seen = self.period.seen
        confirmed = ~seen.provisional | (self.cuts.inside["latest"] < seen.last_clear)
        return np.asarray(self.cuts.any_inside & self.has_cuts & confirmed)

    @cached_property
    def cut_later(self) -> pd.DataFrame:
        """Each field's first after the period."""
        cuts = self.period.seen.of_kind(MOWING)
        return self.period.seen.highest(cuts, cuts["earliest"] > self.period.last, sooner=-cuts["earliest"])

    @cached_property
    def looks_mown(self) -> np.ndarray:
        return ~(self.probability("p_mown") < LIKELY_MOWN * (1 - self.probability("p_no_activity")))

    @cached_property
    def grazed_in_period(self) -> np.ndarray:
        undated = 1 - (1 - self.period.share) ** GRAZING_SPELLS
        in_period = np.where(self.spells.any_inside, max(DATED_GRAZING, undated), undated)
        return np.asarray(self.probability("p_grazed") * in_period)

    @cached_property
    def not_grass(self) -> Case:
        reason = "Not grassland, so its use cannot be read. " + self.period.seen.verdicts["reason"]
        return Case(self.status == NOT_GRASSLAND, CANNOT_TELL, reason)

    @property
    def left_standing(self) -> list[Case]:
        """Most fields that look so for one season turn out to be in use, so the look alone accuses nobody."""
        chance = self.probability("p_no_activity")
        if self.requires_grazing:
            standing = (chance >= 1 - LIKELY_MOWN) & ~self.has_cuts & ~self.period.has_blind_gap
        else:
            standing = self.status == SUSPECT
        standing &= not self.period.mostly_outside
        enough = (chance >= NOT_MET_FROM) | (self.rule.within_seasons > 1)
        return [Case(standing & enough, NOT_MET, _NO_USE), Case(standing, CANNOT_TELL, _NO_USE)]

    @property
    def waiting(self) -> list[Case]:
        seen = self.period.seen
        days = pd.DataFrame({"earliest": seen.seen_to, "latest": seen.seen_to})
        return [
            Case(self.period.running & (seen.seen_to < self.period.last), PENDING, _STILL_OPEN, days),
            Case(self.period.running, PENDING, "The rule ran {period}, and no clear picture has come since."),
        ]

    @property
    def doubts_about_cuts(self) -> list[Case]:
        cuts, unconfirmed = self.cuts, "It may have been cut {window}, but that is not confirmed."
        return [
            Case(cuts.any_astride, CANNOT_TELL, "Cut {window}" + _TOO_CLOSE, cuts.astride),
            Case(cuts.any_inside, CANNOT_TELL, unconfirmed, cuts.inside),
        ]

    @property
    def doubts_about_gaps(self) -> list[Case]:
        return self._gap_cases(self.period.has_blind_gap, "a cut or grazing")

    @property
    def doubts_about_gaps_in_ground(self) -> list[Case]:
        return self._gap_cases(self.period.blindest_gap["blind"].to_numpy() > RESEEDING_DAYS, "ploughing")

    def _gap_cases(self, blind: np.ndarray, hidden: str) -> list[Case]:
        gap = self.period.blindest_gap[["earliest", "latest"]].clip(0, self.period.seen.length - 1)
        return [
            Case(
                self.period.mostly_outside, CANNOT_TELL, "Most of the rule's period lies outside the season."
            ),
            Case(
                blind, CANNOT_TELL, f"There is no clear picture {{window}}, which could hide {hidden}.", gap
            ),
        ]

import pandas as pd
import pytest

from grazing_core import InputError
from grazing_core.compliance.method.rule_file import EXAMPLES, parse_rules, require_in_season, rules_text
from grazing_core.compliance.method.rules import Kind, Rule
from grazing_core.seasons import Season

NORTH, SOUTH = Season(), Season("10-01", "04-30")
LATE_CUT = '[[rule]]\nname = "Late cut"\nkind = "no mowing"\n'


def test_rules_come_back_from_their_text():
    rules = (
        *EXAMPLES,
        Rule('Wiese "spät"', Kind.MOWING, where={"scheme code": ("a", "101"), "farm": ("b",)}),
    )
    assert parse_rules(rules_text(rules)) == rules


def test_a_lone_value_a_number_and_other_spellings_are_understood():
    (rule,) = parse_rules('[rule]\nname = "A"\nkind = "No_Plowing"\nwhere = { use = "hay", code = [1, 2.0] }')
    assert rule == Rule("A", Kind.NO_PLOUGHING, where={"use": ("hay",), "code": ("1", "2")})


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ('to = "14-06"', "MM-DD"),
        ("to = 2024-06-14", "without a year"),
        ("to = 06-14", "straight quotes"),
        ("to = \u201c06-14\u201d", "straight quotes"),
        ('form = "05-01"', "Did you mean 'from'"),
        ("within_seasons = 3", "Delete within_seasons"),
        ("within_seasons = 0", "whole number"),
        ('where = "hay"', "a column and its values"),
        ("where = { scheme = [] }", "a column and its values"),
        ('kind = "mowing"', "each setting once"),
        (LATE_CUT, "its own name"),
    ],
)
def test_a_mistake_names_its_rule_and_the_fix(line, fix):
    with pytest.raises(InputError, match=f"'Late cut'.*{fix}"):
        parse_rules(f'[[rule]]\nname = "Fine"\nkind = "activity"\n\n{LATE_CUT}{line}\n')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "no rule"),
        ('[[rules]]\nname = "A"', r"\[\[rule\]\]"),
        ('[[rule]]\nkind = "mowing"', "Rule 1: It has no name"),
        ('[[rule]]\nname = "A"\nkind = "cutting"', "'A': 'cutting' is not a kind.*'grass cover'"),
        ("name,kind\nA,mowing", "Line 1"),
    ],
)
def test_a_file_without_a_whole_rule_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_rules(text)


@pytest.mark.parametrize(
    ("season", "days", "period"),
    [
        (NORTH, (None, "06-14"), ("2023-04-01", "2023-06-14")),
        (NORTH, ("01-01", "12-31"), ("2023-04-01", "2023-10-31")),
        (NORTH, ("11-15", "06-14"), ("2023-04-01", "2023-06-14")),
        (NORTH, ("08-01", "03-15"), ("2023-08-01", "2023-10-31")),
        (SOUTH, ("12-15", "02-29"), ("2023-12-15", "2024-02-29")),
        (SOUTH, ("01-10", None), ("2024-01-10", "2024-04-30")),
        (NORTH, ("02-29", "06-14"), ("2023-04-01", "2023-06-14")),
        (Season("01-01", "12-31"), (None, "02-29"), ("2023-01-01", "2023-02-28")),
    ],
)
def test_days_fall_in_the_year_that_puts_them_in_the_season(season, days, period):
    assert Rule("A", Kind.MOWING, *days).period(season, 2023) == tuple(map(pd.Timestamp, period))


@pytest.mark.parametrize(
    ("season", "days"),
    [
        (SOUTH, ("01-01", "12-31")),
        (SOUTH, ("03-01", "02-28")),
        (SOUTH, ("03-01", "02-29")),
        (SOUTH, ("09-15", "08-31")),
        (NORTH, ("03-01", "02-28")),
        (NORTH, ("03-15", "02-15")),
        (NORTH, ("12-01", "11-15")),
    ],
)
def test_a_period_that_goes_round_the_year_holds_the_whole_season_in_leap_years_too(season, days):
    rule = Rule("A", Kind.NO_PLOUGHING, *days)
    require_in_season(rule, season)
    for year in (2022, 2023, 2024):
        assert rule.period(season, year) == season.bounds(year)


@pytest.mark.parametrize(
    ("days", "message"),
    [(("08-01", "05-01"), "before it begins"), (("11-15", "02-15"), "no day"), ((None, "03-15"), "no day")],
)
def test_a_period_without_a_day_in_the_season_is_refused(days, message):
    with pytest.raises(InputError, match=message):
        require_in_season(Rule("A", Kind.MOWING, *days), NORTH)

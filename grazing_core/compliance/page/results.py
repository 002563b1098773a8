"""A season's results on the Rules page: the map, the counts, the holdings and the chosen field."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import streamlit as st

from grazing_core.compliance import views
from grazing_core.compliance.method.rules import Rule
from grazing_core.compliance.method.settling import any_broken
from grazing_core.compliance.page import field
from grazing_core.compliance.workflow import scheme
from grazing_core.compliance.workflow.checks import check_batches, checks_run, field_checks, with_holdings
from grazing_core.ids import KEY
from grazing_core.labels import NOT_MET, RESULTS
from grazing_core.project import records
from grazing_core.project.folder import Project
from grazing_core.project.run import Run
from grazing_core.ui.views import palette
from grazing_core.ui.widgets.field_map import choose_field, chosen_field, field_map
from grazing_core.ui.widgets.text import plain

MAP = "rules"
_MAP_HEIGHT, _TABLE_HEIGHT = 430, 282
_LISTED, _HOLDINGS_LISTED = 200, 2000


@dataclass(frozen=True)
class Results:
    """What is shown of one rule or of all. `fields` has each field's worst check, and its `urgency`."""

    run: Run
    year: int
    rules: tuple[Rule, ...]
    counts: pd.DataFrame
    fields: pd.DataFrame
    holdings: pd.DataFrame


def season_results(project: Project, verdicts: Run, year: int, rule: str | None = None) -> Results:
    with st.spinner("Checking the rules"):
        run = checks_run(project, verdicts)
    state = (records.version(project), project.runs.ids("holding_column", "closing"))
    return _results(project, run, run.path, state, year, rule)


@st.cache_resource(max_entries=8, show_spinner="Gathering the results")
def _results(
    _project: Project, _run: Run, folder: Path, state: object, year: int, rule: str | None
) -> Results:
    """Batch by batch and without the reasons, which would take gigabytes for a country."""
    rules, counts, worst, breaches = scheme.rules_of(_project), [], [], []
    for checks in check_batches(_project, _run, year):
        counts.append(views.counts_with_unseen(checks, rules))
        shown = checks[[*KEY, "rule", "result", "chance", "kind"]]
        shown = shown[shown["rule"] == rule] if rule else shown
        worst.append(any_broken(shown).drop(columns="kind"))
        breaches.append(shown.loc[shown["result"] == NOT_MET, [*KEY, "rule"]])
    fields, broken = (
        with_holdings(_project, pd.concat(parts, ignore_index=True)) for parts in (worst, breaches)
    )
    fields = fields.astype({"result": pd.CategoricalDtype(RESULTS)})
    # The result decides, and then the chance.
    fields["urgency"] = fields["chance"].fillna(-1) - 3 * fields["result"].cat.codes
    total = pd.concat(counts).groupby(level=0).sum()
    return Results(_run, year, rules, total, fields, views.holdings_table(fields, broken))


def _worst(fields: pd.DataFrame, count: int) -> pd.DataFrame:
    return fields.loc[fields["urgency"].nlargest(count).index]


def show_overview(project: Project, results: Results) -> None:
    fields = results.fields
    if not fields["field_id"].eq(chosen_field(MAP)).any():
        choose_field(MAP, _worst(fields, 1)["field_id"].iloc[0])
    left, right = st.columns([6, 5], gap="medium")
    with left:
        # A grey that is in the legend for no field would be taken for the land that no rule covers.
        legend = {name: colour for name, colour in palette.RESULT.items() if fields["result"].eq(name).any()}
        field_map(project, fields, legend, MAP, column="result", year=results.year, height=_MAP_HEIGHT)
        chosen = fields[fields["field_id"] == chosen_field(MAP)].iloc[0]
        st.caption(
            plain(f"Outlined: {chosen['field_id']}, {chosen['result']}. Its evidence is further down.")
        )
    broken = fields[fields["result"] == NOT_MET]
    hectares = f", on {area:,.1f} hectares" if (area := round(broken["area_ha"].sum(), 1)) else ""
    which = "a rule" if fields["rule"].ne(fields["rule"].iloc[0]).any() else "the rule"
    with right:
        st.subheader(
            f"{len(broken):,} of {len(fields):,} fields seem to break {which}{hectares}", anchor=False
        )
        st.html(views.rule_bars(results.counts, results.rules, project.season))
        st.caption(
            "A field takes the colour of its worst result. Not met means worth a look, and is no proof."
        )


def show_holdings(project: Project, results: Results) -> str | None:
    """Returns the holding whose row is ticked."""
    st.subheader("Holdings, by hectares at stake", anchor=False)
    if not scheme.holding_column(project):
        st.info("To see results by holding, choose the column that names them, under Edit the rules.")
        return None
    hectares = st.column_config.NumberColumn(format="%.2f")
    ticked = st.dataframe(
        results.holdings[:_HOLDINGS_LISTED],
        hide_index=True,
        height=_TABLE_HEIGHT if len(results.holdings) > 7 else "auto",
        column_config={"Hectares at stake": hectares, "Hectares in doubt": hectares},
        key="holding in view",
        on_select="rerun",
        selection_mode="single-row",
    ).selection.rows
    st.caption(
        "At stake: fields on which a rule is not met. In doubt: cannot tell, also for lack of data. "
        "Tick a row to see its fields."
    )
    if len(results.holdings) > _HOLDINGS_LISTED:
        st.caption(f"The first {_HOLDINGS_LISTED:,} of {len(results.holdings):,}. The export has them all.")
    if not ticked or ticked[0] >= len(results.holdings):
        return None
    name = str(results.holdings["Holding"].iloc[ticked[0]])
    return "" if name == views.NO_HOLDING else name


def show_field(project: Project, results: Results, holding: str | None) -> None:
    fields = results.fields if holding is None else results.fields[results.fields["holding"] == holding]
    chosen = fields[fields["field_id"] == chosen_field(MAP)]
    first = _worst(fields, _LISTED)
    worst = (chosen if len(chosen) else first).iloc[0]
    listed = pd.concat([first, chosen]).drop_duplicates("field_id").set_index("field_id")
    owner = f", holding {plain(worst['holding'])}" if worst["holding"] else ""
    st.subheader(f"Field {plain(worst['field_id'])}{owner}", anchor=False)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.session_state["checked field"] = worst["field_id"]
        st.selectbox(
            "Field: click the map, or pick from the worst down",
            listed.index,
            format_func=lambda field_id: f"{field_id}: {listed['result'][field_id]}",
            key="checked field",
            on_change=lambda: choose_field(MAP, st.session_state["checked field"]),
        )
        checks = field_checks(project, results.run, results.year, worst["field_id"])
        field.show_results(checks)
        check = field.choose_check(checks, worst["rule"])
        with st.popover("Confirm or change this result"):
            if field.rule_form(project, check):
                st.rerun()
    with right:
        field.show_evidence(project, results.rules, check, MAP)

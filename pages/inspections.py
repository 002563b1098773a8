"""The Inspections page: from a budget of visits to a plan and its outcomes."""

from grazing_core.dashboard.frame import open_page
from grazing_core.detection.page.verdicts import offer_next_step
from grazing_core.inspection.page import season as tabs
from grazing_core.inspection.page.budget import show_budget
from grazing_core.inspection.page.outcomes import show_outcomes
from grazing_core.inspection.page.plan import show_issued, show_plan
from grazing_core.inspection.page.review import show_review
from grazing_core.inspection.page.season import choose_season
from grazing_core.inspection.page.what_if import show_what_if

project = open_page("Inspections", "What would a budget of visits find, and which fields should get them?")
season = choose_season(project)
offer_next_step(project)

# An issued plan outlasts its verdicts, so its tabs need no season.
step, tab = tabs.choose_step()
with tab:
    if step == tabs.TAKE_OUTDOORS:
        show_issued(project)
    elif step == tabs.OUTCOMES:
        show_outcomes(project)
    elif step == tabs.WHAT_IF or (season is None and step == tabs.BUDGET):
        show_what_if()
    elif season and step == tabs.BUDGET:
        show_budget(season)
    elif season and step == tabs.DESK_REVIEW:
        show_review(season)
    elif season:
        show_plan(season)

from grazing_core.dashboard.frame import open_page

open_page("grassland_map", "")

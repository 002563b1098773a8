"""The commands of the grassland map: grassland, grass-compare and grass-area."""

from grazing_core.commands import Commands


def register(commands: Commands) -> None:
    _grassland(commands)
    commands.add("grass-compare", "compare_grass_models", "compare all grass models, and map with the best")
    _grass_area(commands)


def _grassland(commands: Commands) -> None:
    purpose = "map grass, from labelled samples or with a saved model"
    add = commands.add("grassland", "map_grassland", purpose).add_argument
    add("--samples", metavar="FILE", help="labelled points, polygons, field ids or a label raster")
    add("--label-column", metavar="NAME", help="default: the column that holds the --grass values")
    add("--grass", metavar="VALUE", nargs="+", action="extend", help="the labels that mean grass")
    add("--ignore", metavar="VALUE", nargs="+", action="extend", help="labels to leave out")
    add("--crs", help="of the samples, if their file names none")
    add("--from", dest="start", metavar="DATE", help="first day, as 2024-06-01 (default: the latest year)")
    add("--to", dest="end", metavar="DATE", help="last day")
    add("--model", metavar="PATH", help="apply this saved model instead of training")
    add("--classifier", metavar="NAME", help="seasonal, rf, svm or cnn (default: chosen by the comparison)")
    add("--no-compare", dest="compare", action="store_false", help="stop at the map, without comparing")
    add("--block-size", dest="block_m", metavar="METRES", type=float, help="of the validation blocks")
    add("--block-column", metavar="NAME", help="hold out whole farms or sites, named in this column")
    add("--no-map", dest="make_map", action="store_false", help="train now and map later")
    add("--resolution", metavar="METRES", type=float, help="of the map (default: the imagery's)")
    add("--threshold", metavar="P", type=float, help="probability from which a pixel is grass (default: 0.5)")
    add("--seed", type=int, help="default: 0")


def _grass_area(commands: Commands) -> None:
    purpose = "draw a reference sample, or estimate the hectares of grass from its labels"
    add = commands.add("grass-area", "estimate_grass_area", purpose).add_argument
    add("labels", metavar="FILE", nargs="?", help="the exported sample with its cover column filled in")
    add("--points", metavar="N", type=int, help="size of the sample to draw (default: 300)")
    add("--label-column", metavar="NAME", help="default: cover")
    add("--grass", metavar="VALUE", nargs="+", action="extend", help="your own words for grass")
    add("--own-sample", action="store_true", help="the file holds points that you drew at random yourself")
    add("--crs", help="of your own points, if their file names none")
    add("--seed", type=int, help="for the draw (default: 0)")

"""The charts of each test."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from streamproc.report.figures import (
    COLOURS,
    Figure,
    Spec,
    axis,
    band,
    bars,
    categories,
    column,
    count_axis,
    errors,
    figure,
    label,
    level,
    line,
)

Names = Sequence[str]
FEWEST_DRAWN = 5
"""A point that rests on fewer ties, people or expected triangles is not drawn."""
CONTACTS = "Contacts in the tie"


def week(name: str, profile: Sequence[float], style: int) -> Figure:
    """A layer as a heat map of the week."""
    total = sum(profile)
    cells = {
        "type": "heatmap",
        "x": [hour + 0.5 for hour in range(24)],
        "y": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
        "z": [[round(p / total, 5) for p in profile[at : at + 24]] for at in range(0, 168, 24)],
        "zmin": 0,
        "colorscale": [[0, "#f6f6f6"], [1, COLOURS[style]]],
        "colorbar": {"thickness": 8, "tickformat": ".1%", "outlinewidth": 0, "nticks": 4},
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "%{y}: %{z:.2%} of the layer's contacts in this hour<extra></extra>",
    }
    hours = axis("Hour of the day", tickvals=list(range(0, 25, 3)), showgrid=False)
    return figure(name, [cells], hours, categories(), height=210)


def _enough(rows: list[Spec], key: str = "ties") -> list[Spec]:
    return [row for row in rows if row[key] >= FEWEST_DRAWN]


def _census(result: Spec, names: Names) -> list[Figure]:
    layers, rows = result["layers"], _enough(result["by_contacts"])
    sizes = [
        bars("in the layer", names, column(layers, "share"), 0),
        bars("in that layer only", names, column(layers, "monoplex"), 4),
    ]
    x = column(rows, "contacts")
    spans = [
        line(f"{n + 1} layer{'s' * (n > 0)}", x, [row["in_layers"][n] for row in rows], n)
        for n in range(len(names))
    ]
    share = axis("Share of ties", tickformat=".0%")
    return [
        figure("Ties in each layer", sizes, share, categories()),
        figure("How many layers a tie is in", spans, count_axis(CONTACTS), share),
    ]


def _spread(rows: list[Spec], style: int) -> list[Spec]:
    rows = _enough(rows)
    x = column(rows, "contacts")
    low, high = ([row["mean"] + side * row["band"] for row in rows] for side in (-1, 1))
    dots = {"mode": "lines", "line": {"color": COLOURS[style], "width": 1, "dash": "dot"}}
    return [
        band(x, low, high, style),
        line("first decile", x, column(rows, "first_decile"), style, **dots),
        line("ninth decile", x, column(rows, "ninth_decile"), style, **dots),
        line("mean", x, column(rows, "mean"), style),
    ]


def _focal(result: Spec, names: Names) -> list[Figure]:
    induced, focal, x = (
        _spread(result["induced"], 1),
        _spread(result["focal"], 0),
        count_axis(CONTACTS),
    )
    y = axis("Focal entropy")
    return [
        figure("Entropy with random timing", induced, x, axis("Entropy"), showlegend=False),
        figure("Real entropy minus that", focal, x, y, showlegend=False, shapes=[level(0)]),
    ]


def _burstiness(result: Spec, names: Names) -> list[Figure]:
    data = []
    for style, (key, name) in enumerate(
        {"active_hours": "bursts ignored", "shuffled": "random timing"}.items()
    ):
        rows = _enough(result[key])
        x = column(rows, "contacts")
        data.append(band(x, column(rows, "first_decile"), column(rows, "ninth_decile"), style))
        data.append(line(name, x, column(rows, "mean"), style))
    return [figure("How far a tie's shares move", data, count_axis(CONTACTS), axis("Divergence"))]


def _overlap(result: Spec, names: Names) -> list[Figure]:
    bounds, data = sorted(set(column(result["rows"], "contacts"))), []
    for style, least in enumerate(bounds):
        rows = [row for row in _enough(result["rows"]) if row["contacts"] == least]
        name = f"{least}+ contacts" if least > 1 else "1 contact"
        x, y, noise = (column(rows, key) for key in ("entropy", "rank", "stderr"))
        data.append(line(name, x, y, style, error_y=errors(noise)))
    x_axis = axis("Entropy (NNLS): from one social time to many")
    y_axis = axis("Rank of overlap among all ties", tickformat=".0%")
    return [figure("Acquaintances in common", data, x_axis, y_axis, showlegend=True)]


def _percolation(result: Spec, names: Names) -> list[Figure]:
    keys = {"contacts": "contacts", "entropy": "entropy", "entropy_nnls": "entropy (NNLS)"}
    x = axis("Share of ties added", tickformat=".0%")
    y = axis("Largest connected group", tickformat=".0%", range=[0, 1.02])

    def curves(first: str) -> list[Spec]:
        chosen = [c for c in result["curves"] if c["first"] == first and result["ties"]]
        return [
            line(f"by {keys[curve['by']]}", result["added"], curve["giant"], style, mode="lines")
            | {"line": {"color": COLOURS[style], "dash": ("dash", "solid", "dot")[style]}}
            for style, curve in enumerate(chosen)
        ]

    return [
        figure("Lowest first", curves("low"), x, y),
        figure("Highest first", curves("high"), x, y),
    ]


def _paths(result: Spec, names: Names) -> list[Figure]:
    pools = {
        "none": "nothing removed",
        "random": "any ties",
        "monoplex": "monoplex ties",
        "permuted_monoplex": "equally weak ties",
    }
    rows = result["rows"]
    labels = [label(pools.get(row["from"]) or f"in {row['layer']}") for row in rows]
    lengths = line("", column(rows, "mean"), labels, 0, mode="markers", hoverinfo="x+y")
    lengths |= {
        "error_x": errors(column(rows, "stderr")),
        "marker": {"size": 9, "color": COLOURS[0]},
    }
    joined = lengths | {"x": column(rows, "connected"), "error_x": {}}
    pairs = axis("Share of pairs of people", tickformat=".1~%")
    return [
        figure(
            "Length of the shortest path", [lengths], axis("Mean number of steps"), categories()
        ),
        figure("Still connected", [joined], pairs, categories()),
    ]


def _by_layer(rows: list[Spec], names: Names, x: str) -> list[Spec]:
    groups = [[row for row in rows if row["layer"] == name] for name in names]
    return [
        line(name, column(own, x), column(own, "ratio"), style)
        for style, (name, own) in enumerate(zip(names, groups, strict=True))
    ]


def _ego_layers(result: Spec, names: Names) -> list[Figure]:
    ratios = _by_layer(_enough(result["by_degree"], "egos"), names, "degree")
    x, y = count_axis("Ties that a person has"), axis("Real over random timing")
    places = list(range(len(names) + 1))
    ticks = {
        "tickvals": places,
        "ticktext": [*map(label, names), "number of ties"],
        "showgrid": False,
        "ticklabeloverflow": "allow",
    }

    def grid(caption: str, key: str) -> Figure:
        cells = {
            "type": "heatmap",
            "x": places if result["effect"] else [],
            "z": result["correlations"][key],
            "zmin": -1,
            "zmax": 1,
            "colorscale": [[0, COLOURS[1]], [0.5, "#f6f6f6"], [1, COLOURS[0]]],
            "showscale": False,
            "texttemplate": "%{z:.2f}",
            "hoverinfo": "skip",
        }
        return figure(caption, [cells], axis("", **ticks), axis("", autorange="reversed", **ticks))

    return [
        grid("Correlations, real", "observed"),
        grid("Correlations, with random timing", "shuffled"),
        figure("A person's ties in each layer", ratios, x, y, shapes=[level(1)], showlegend=True),
    ]


def _triangles(caption: str) -> Callable[[Spec, Names], list[Figure]]:
    def chart(result: Spec, names: Names) -> list[Figure]:
        data = _by_layer(_enough(_enough(result["rows"], "expected"), "egos"), names, "fraction")
        x = axis("The layer's part of a person's ties", tickformat=".0%")
        y = axis("Observed over expected", rangemode="tozero")
        return [figure(caption, data, x, y, shapes=[level(1)], showlegend=True)]

    return chart


def _link_prediction(result: Spec, names: Names) -> list[Figure]:
    weights = {
        "regularity_1": "regularity",
        "count": "count",
        "period": "span",
        "entropy": "entropy",
        "active_weeks": "active weeks",
        "regularity_3": "regularity (3 peaks)",
        "random": "random",
    }
    masked = min(column(result["rows"], "masked"), key=lambda share: abs(share - 0.1), default=0)
    x, figures = axis("Share of ties kept", tickformat=".0%", autorange="reversed"), []
    for method, title in {"adamic_adar": "Adamic-Adar", "katz": "Katz"}.items():
        rows = [r for r in result["rows"] if (r["method"], r["masked"]) == (method, masked)]
        groups = {name: [r for r in rows if r["weight"] == key] for key, name in weights.items()}
        data = [
            line(name, column(own, "kept"), column(own, "auc"), style)
            for style, (name, own) in enumerate(groups.items())
        ]
        figures.append(figure(f"{title}, with {masked:.0%} of ties hidden", data, x, axis("AUC")))
    return figures


def _periods(result: Spec, names: Names) -> list[Figure]:
    minutes = [10 ** -((low + high) / 2) for low, high in pairwise(result["log10_frequency_edges"])]
    used = [at for at, counts in enumerate(zip(*result["peaks"], strict=True)) if any(counts)]
    shown = slice(min(used, default=0), max(used, default=-1) + 1)
    data = [
        line(
            f"{rank} peak",
            minutes[shown],
            counts[shown],
            style,
            hoverinfo="y+name",
            yhoverformat=",",
        )
        for style, (rank, counts) in enumerate(
            zip(("first", "second", "third"), result["peaks"], strict=True)
        )
    ]
    marks = {
        "hour": 60,
        "6 hours": 360,
        "day": 1440,
        "week": 10_080,
        "month": 43_830,
        "year": 525_960,
    }
    x = axis("Period", type="log", tickvals=list(marks.values()), ticktext=list(marks))
    return [figure("The strongest periods of ties", data, x, axis("Ties", rangemode="tozero"))]


CHARTS: dict[str, Callable[[Spec, Names], list[Figure]]] = {
    "census": _census,
    "focal": _focal,
    "burstiness": _burstiness,
    "overlap": _overlap,
    "percolation": _percolation,
    "paths": _paths,
    "ego_layers": _ego_layers,
    "transitivity": _triangles("Ties within the layer"),
    "embeddedness": _triangles("Ties to any of the person's acquaintances"),
    "link_prediction": _link_prediction,
    "periods": _periods,
}

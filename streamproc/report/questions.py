"""What the page says about each test, whatever the data."""

from typing import NamedTuple


class Question(NamedTuple):
    title: str
    claim: str
    """What the paper found."""
    reading: str
    """How to read the charts."""


QUESTIONS = {
    "census": Question(
        "Do busier ties span more layers?",
        "The first paper finds that ties with few contacts keep to one or two layers and busy "
        "ties use most of them. 19% of its ties are monoplex.",
        "A tie can be in several layers, so the first chart's bars add up to over 100%. "
        "Random timing would also put busy ties in more layers: the next test allows for that.",
    ),
    "focal": Question(
        "Do ties favour their own social times?",
        "The first paper finds ties to be less spread over the layers than random timing would "
        "make them, by about 0.2 in entropy, however busy they are.",
        "The first chart is what random timing gives. In the second, below zero means more "
        "focused than that. Shading is 1.5 standard deviations; dots bound the middle 80%.",
    ),
    "burstiness": Question(
        "Are the layers more than bursts of contacts?",
        "The first paper finds that a tie's layers barely change if each hour of the week counts "
        "once, however many contacts it holds: a divergence under 0.03.",
        "A divergence of 0 means the same shares, and 1 no layer in common. Random timing is "
        "there for scale. Shading holds the middle 80% of ties.",
    ),
    "overlap": Question(
        "Do monoplex ties bridge between groups?",
        "The first paper finds that two people who keep to one social time have fewer "
        "acquaintances in common than equally busy pairs who use several.",
        "Each line is a group of about equally busy ties. The claim holds if the lines rise.",
    ),
    "percolation": Question(
        "Do monoplex ties hold the network together?",
        "The first paper adds ties one by one, and finds that the network joins up sooner with "
        "monoplex ties first than with the weakest ties first.",
        "The further left a line rises, the better those ties connect distant people.",
    ),
    "paths": Question(
        "Are people further apart without monoplex ties?",
        "The first paper concludes that monoplex ties are bridges, and also removes ties layer by "
        "layer. If they are bridges, losing them lengthens paths more than losing others does.",
        "Each row loses equally many ties. Lengths are between people who are still connected, "
        "so read the two charts together.",
    ),
    "ego_layers": Question(
        "Do people use the layers in ways of their own?",
        "The first paper finds that having many of one's ties in one layer says little about the "
        "other layers, whereas with random timing they rise and fall together.",
        "The grids show how the layers' parts of a person's ties go together, from −1 to 1. In "
        "the last chart, above 1 means more ties in a layer than random timing gives.",
    ),
    "transitivity": Question(
        "Do friends of one social time use it with each other?",
        "The first paper finds that when someone keeps a layer for a few people, those few are "
        "tied to each other in that layer more often than a random few are tied at all.",
        "The claim holds if the lines start above 1 on the left. It partly holds if they start "
        "lower, but above what layers dealt out at random would give.",
    ),
    "embeddedness": Question(
        "Do small layers hold a person's inner circle?",
        "The first paper finds that the people in someone's small layers know more of that "
        "person's other acquaintances than a random few do.",
        "The claim holds if the lines start above 1 on the left. At 100% they are bound to be 1.",
    ),
    "link_prediction": Question(
        "Are regular ties the best ones to keep?",
        "The second paper hides some ties, thins out the rest, and tries to guess the hidden "
        "ones. Keeping the most regular ties does better than keeping the busiest, the "
        "longest-lasting or random ones.",
        "An AUC of 0.5 is guessing and 1 is perfect. The higher a line stays, the less is lost "
        "by thinning with that weight. The two charts use two ways of guessing.",
    ),
    "periods": Question(
        "Do ties keep daily or weekly rhythms?",
        "The second paper finds that ties' strongest periods gather at a day and a week in "
        "office e-mail, at a day in family texts, and nowhere on a student network.",
        "A spike at a day or a week is a rhythm, though sleeping at night is enough for a daily "
        "one. Long periods mostly reflect how long ties lasted.",
    ),
}

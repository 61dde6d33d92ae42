"""Each tool's own reader gets the layers back."""

import json
from urllib.parse import unquote

import pytest

from streamproc.export import write
from streamproc.export.table import layer_edges


def weights(edges):
    return {(layer, *sorted([a, b])): weight for a, b, layer, weight in edges}


@pytest.fixture
def expected(ties):
    found = weights(layer_edges(ties).rows())
    assert len(found) == 6
    return found


def test_infomap(ties, expected, tmp_path):
    infomap = pytest.importorskip("infomap")
    network, names = write(ties, "infomap", tmp_path)
    names = json.loads(names.read_bytes())
    result = infomap.run(str(network), options=infomap.Options(multilayer_relax_rate=0))
    assert result.names == dict(enumerate(names["people"]))
    states = {node.state_id: node for node in result.nodes(states=True)}
    edges = [(states[a], states[b], weight) for a, b, weight in result.links() if weight]
    found = weights(
        (result.names[a.node_id], result.names[b.node_id], names["layers"][a.layer_id], weight)
        for a, b, weight in edges
    )
    assert found.keys() == expected.keys()
    assert found["=day", "007", "=SUM(A1)"] == pytest.approx(2.5 / 3.5)  # Of that end's weight.


def test_multinet(ties, expected, tmp_path):
    multinet = pytest.importorskip("uunet.multinet")
    network = multinet.read(str(*write(ties, "multinet", tmp_path)))
    edges = multinet.edges(network)
    texts = [map(unquote, edges[key]) for key in ("from_actor", "to_actor", "from_layer")]
    values = multinet.get_values(network, "weight", edges=edges)["weight"]
    assert weights(zip(*texts, values, strict=True)) == expected


def test_pymnet(ties, expected, tmp_path):
    netio = pytest.importorskip("pymnet.netio")
    edges, names = write(ties, "pymnet", tmp_path)
    names = json.loads(names.read_bytes())
    network = netio.read_edge_file(str(edges))
    found = weights(
        (names["people"][a], names["people"][b], name, weight)
        for number, name in enumerate(names["layers"])
        for a, b, weight in network.A[number].edges
    )
    assert found == expected

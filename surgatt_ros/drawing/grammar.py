"""A grammar as an And-Or graph, like the paper's Figure 3."""

from collections.abc import Mapping, Sequence
from typing import Any

import graphviz

_AND = {"style": "filled", "fillcolor": "#f8c8dc", "shape": "ellipse"}
_OR = {"style": "filled,dashed", "fillcolor": "#c9b6e4", "shape": "ellipse"}


def and_or_graph(rules: Mapping[Any, Sequence[Any]]) -> graphviz.Digraph:
    """Or-nodes are purple, with probabilities on their edges; And-nodes pink, with the order.

    `rules` has each node's rules. A terminal is a string, and a node has a `name`.
    """
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "ranksep": "1.2"}, edge_attr={"color": "grey40"}
    )
    ids: dict[Any, str] = {}

    def node(symbol: Any) -> str:
        if symbol not in ids:
            ids[symbol] = f"n{len(ids)}"
            if isinstance(symbol, str):
                graph.node(ids[symbol], graphviz.escape(symbol), shape="box")
            else:
                look = _OR if len(rules[symbol]) > 1 else _AND
                graph.node(ids[symbol], graphviz.escape(symbol.name), **look)
        return ids[symbol]

    for left, alternatives in rules.items():
        parent = node(left)
        for number, (_, symbols, probability) in enumerate(alternatives, start=1):
            sequence = parent
            if len(alternatives) > 1:
                sequence = node(symbols[0]) if len(symbols) == 1 else f"{parent}_{number}"
                graph.edge(parent, sequence, f"{probability:.2f}")
                if len(symbols) == 1:
                    continue
                graph.node(sequence, graphviz.escape(f"{left.name}.{number}"), **_AND)
            for symbol in dict.fromkeys(symbols):  # One edge, however often the symbol recurs.
                places = [str(n) for n, other in enumerate(symbols, start=1) if other == symbol]
                graph.edge(sequence, node(symbol), f"({', '.join(places)})")
    return graph

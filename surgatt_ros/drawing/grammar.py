"""A grammar as an And-Or graph, like the paper's Figure 3."""

from collections.abc import Mapping, Sequence

import graphviz

Alternative = tuple[Sequence[tuple[str, bool]], float]
"""A rule's symbols, each with whether it is a terminal, and its probability."""

_AND = {"style": "filled", "fillcolor": "#f8c8dc", "shape": "ellipse"}
_OR = {"style": "filled,dashed", "fillcolor": "#c9b6e4", "shape": "ellipse"}


def and_or_graph(rules: Mapping[str, Sequence[Alternative]]) -> graphviz.Digraph:
    """Or-nodes are purple, with probabilities on their edges; And-nodes pink, with the order."""
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "ranksep": "1.2"}, edge_attr={"color": "grey40"}
    )
    ids: dict[tuple[str, bool], str] = {}

    def node(symbol: tuple[str, bool]) -> str:
        if symbol not in ids:
            ids[symbol] = f"n{len(ids)}"
            name, terminal = symbol
            look = {"shape": "box"} if terminal else _OR if len(rules[name]) > 1 else _AND
            graph.node(ids[symbol], graphviz.escape(name), **look)
        return ids[symbol]

    for name, alternatives in rules.items():
        parent = node((name, False))
        for number, (symbols, probability) in enumerate(alternatives, start=1):
            sequence = parent
            if len(alternatives) > 1:
                sequence = node(symbols[0]) if len(symbols) == 1 else f"{parent}_{number}"
                graph.edge(parent, sequence, f"{probability:.2f}")
                if len(symbols) == 1:
                    continue
                graph.node(sequence, graphviz.escape(f"{name}.{number}"), **_AND)
            for symbol in dict.fromkeys(symbols):  # One edge, however often the symbol recurs.
                places = [str(n) for n, other in enumerate(symbols, start=1) if other == symbol]
                graph.edge(sequence, node(symbol), f"({', '.join(places)})")
    return graph

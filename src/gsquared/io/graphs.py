"""Writing a network's links, as a table or as GraphML."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gsquared.io.writing import SUFFIXES, atomic_path, write_table
from gsquared.tables.names import printable, unique_names

if TYPE_CHECKING:
    import polars as pl

LINK_SUFFIXES = (".graphml", *SUFFIXES)
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def write_links(links: "pl.DataFrame", nodes: Sequence[str], path: str | os.PathLike[str]) -> None:
    """In GraphML every column is a node, linked or not, and the links' other columns are their attributes."""
    if Path(path).suffix.lower() != ".graphml":
        write_table(links, path)
        return
    import networkx

    node_of, graph = (
        dict(zip(nodes, unique_names(map(_as_xml_text, nodes))[0], strict=True)),
        networkx.Graph(),
    )
    # Cytoscape shows a node's name, and Gephi its label.
    graph.add_nodes_from((node, {"name": node, "label": node}) for node in node_of.values())
    for link in links.iter_rows(named=True):
        known = {
            name: _as_xml_text(v) if isinstance(v, str) else v for name, v in link.items() if v is not None
        }
        graph.add_edge(node_of[link["x"]], node_of[link["y"]], **known, weight=link["statistic"])
    with atomic_path(path) as temporary:
        networkx.write_graphml_xml(graph, temporary, named_key_ids=True)


def _as_xml_text(text: str) -> str:
    """XML has no way to write most control characters, so they are spelt out."""
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], printable(text))

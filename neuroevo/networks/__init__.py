"""What policies and algorithms share: activations, and NEAT's graphs as padded rows."""

from neuroevo.networks.graph import Connection, Graph, GraphModule, Node
from neuroevo.networks.layout import GraphLayout, GraphSettings

__all__ = ["Connection", "Graph", "GraphLayout", "GraphModule", "GraphSettings", "Node"]

"""Evolution without a fitness function: agents spend energy, divide and die.

One array holds each attribute of all agents, and a call that raises changes nothing. The package
needs only NumPy and SciPy. docs/how-to/life.md is its manual.
"""

from neuroevo.agents.cycle import die, metabolize, reproduce
from neuroevo.agents.field import Field
from neuroevo.agents.genome import Crossover, Genome
from neuroevo.agents.population import Population, PopulationLimitError
from neuroevo.agents.senses import Senses

__all__ = [
    "Crossover",
    "Field",
    "Genome",
    "Population",
    "PopulationLimitError",
    "Senses",
    "die",
    "metabolize",
    "reproduce",
]

"""The expression of a query that linear algebra identifies, as it does Wald's ratio."""

from causalbound.errors import FalsifiedError, TooLargeError, UndefinedError
from causalbound.problem.expression import Quantity
from causalbound.problem.problem import Problem, Query
from causalbound.symbolic.bounds import separated
from causalbound.symbolic.design import Design, compile_design
from causalbound.symbolic.writer import QuantityBuilder


def identity(problem: Problem, query: Query) -> Quantity | None:
    """An expression in the tables that equals `query.quantity` for all data of the design.

    It may rest on the assumptions, and has the parameters' values put in. None if the equations
    leave the query open, or are too many or not linear. The tables need no numbers.
    """
    try:
        design = Design(compile_design(problem).evidence, has_parameters=False)
        known, blocks = separated(design, query)
    except (TooLargeError, FalsifiedError, UndefinedError):
        return None
    return None if blocks else QuantityBuilder(design.symbols)(design.symbols.tidy(known))

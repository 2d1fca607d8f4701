"""Sharp, verified bounds on causal and counterfactual queries."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Status", "bound", "count", "formula", "kappa", "posterior", "table"]

if TYPE_CHECKING:
    from causalbound.commands.bound import bound
    from causalbound.commands.count import count
    from causalbound.commands.formula import formula
    from causalbound.commands.kappa import kappa
    from causalbound.commands.posterior import posterior
    from causalbound.errors import Status
    from causalbound.report.paper import table
else:

    def __getattr__(name):
        # Loaded on first use, so that the command line imports only what one command needs.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"Status": "errors", "table": "report.paper"}.get(name, f"commands.{name}")
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__():
        return [*globals(), *__all__]

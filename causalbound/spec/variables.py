"""The variables of a spec: as declared before its data are read, and as settled afterwards."""

from collections.abc import Collection, Iterable

from causalbound.errors import InvalidError
from causalbound.spec.data.tables import Draft, Levels
from causalbound.spec.document import Document
from causalbound.spec.language.scope import SpecNames
from causalbound.spec.levels import MAX_LEVELS, Scale, declare
from causalbound.spec.schema import Range, Spec
from causalbound.spec.sightings import Sightings
from causalbound.spec.words import tidy


def declared_levels(
    spec: Spec, names: SpecNames, named: Collection[str], document: Document
) -> Levels:
    """The declared scale of each variable, or the sightings in which its values will gather."""
    levels: dict[str, Scale | Sightings] = {
        name: Sightings(name, document.where("graph"), name in names.covariates, name in named)
        for name in names.variables
    }
    room = MAX_LEVELS
    for key, declared in spec.variables.items():
        name, where = tidy(key), document.where("variables", key)
        if name not in levels:
            raise InvalidError(names.not_a_variable(name), where)
        if isinstance(declared, Range):
            levels[name] = Sightings(name, where, is_numeric=True, limits=declared.range)
        elif isinstance(declared, str):
            is_numeric = declared == "numeric"
            levels[name] = Sightings(name, where, is_nominal=not is_numeric, is_numeric=is_numeric)
        else:
            levels[name] = scale = declare(name, declared, room, where)
            room -= scale.variable.size
    return levels


def final_scales(levels: Levels, drafts: Iterable[Draft], names: SpecNames) -> dict[str, Scale]:
    """The final scale of each variable, once all tables are read."""
    scales = {
        name: source if isinstance(source := levels[name], Scale) else source.scale
        for name in names.variables
    }
    for name in {name for draft in drafts for name in draft.indicators(names.covariates)}:
        if not scales[name].variable.numeric:
            scales[name] = scales[name].with_level_for_missing()
    return scales

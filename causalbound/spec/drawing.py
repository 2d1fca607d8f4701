"""The text of a graph as nodes and edges: our own, dagitty's, or Graphviz's DOT."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.spec.words import number, shown, tidy

MAX_NODES = 5_000
MAX_EDGES = 200_000
MAX_NESTING = 60
# Enough for each edge on a line of its own.
MAX_TOKENS = 5 * MAX_EDGES

STRING = r'"(?:\\\n|\\.|[^"\\\n])*"'
# The value of an attribute. One between < and > is DOT's HTML.
VALUE = rf"{STRING}|<(?:[^<>]|<[^<>]*>)*>|[-+]?[\w.]+"
TOKEN = re.compile(
    rf"""(?P<skip>[^\S\n]+|\#.*|//.*|/\*(?s:.*?)(?:\*/|\Z))
      |(?P<option>[\w.]++[ ]*=[ ]*(?:{VALUE}))
      |(?P<arrow><->|->|<-|[↔→←])
      |(?P<end>[;\n])
      |(?P<name>[\w.]+|{STRING}(?:\s*\+\s*{STRING})*|'[^'\n]+'|“[^”\n]+”)
      |(?P<attributes>\[(?:{STRING}|[^\]\["])*\])
      |(?P<port>:\w+)
      |(?P<other>.)""",
    re.VERBOSE,
)
ATTRIBUTE = re.compile(rf"([\w.]+|{STRING})(?:\s*=\s*({VALUE}))?")
TYPES = ("dag", "digraph", "graph", "pdag", "mag", "pag")
LATENT = {"latent", "unobserved", "l", "u"}
SELECTED = {"selected", "s"}
ARROWS = {"↔": "<->", "→": "->", "←": "<-"}
# What DOT's attribute `dir` makes of `->`.
DIRECTIONS = {"forward": "->", "back": "<-", "both": "<->"}
EDGES = "Edges are ->, <- and <->, with ';' between chains."


def check_size(nodes: int, edges: int, where: Location) -> None:
    if nodes > MAX_NODES or edges > MAX_EDGES:
        raise TooLargeError(f"a graph may have {MAX_NODES:,} nodes and {MAX_EDGES:,} edges.", where)


@dataclass
class Drawing:
    """A graph as it was drawn, with its latents still nodes."""

    # In order of first appearance, each with its parents.
    parents: dict[str, set[str]] = field(default_factory=dict)
    bidirected: list[tuple[str, str]] = field(default_factory=list)
    latent: set[str] = field(default_factory=set)
    selected: set[str] = field(default_factory=set)
    # With y running downwards, as in dagitty.
    positions: dict[str, tuple[float, float]] = field(default_factory=dict)
    edges: int = 0

    def add(self, text: str, where: Location) -> None:
        _GraphParser(self, text, where).graph()

    def connect(self, left: list[str], arrow: str, right: list[str], where: Location) -> None:
        self.edges += len(left) * len(right)
        check_size(len(self.parents), self.edges, where)
        if arrow == "<->":
            self.bidirected += [(one, other) for one in left for other in right if one != other]
            return
        sources, targets = (left, right) if arrow == "->" else (right, left)
        for target in targets:
            self.parents[target].update(sources)


def _unquoted(word: str) -> str:
    if word[:1] != '"':
        return word[1:-1] if word.startswith(("'", "“")) else word
    joined = "".join(part[1:-1] for part in re.findall(STRING, word))
    return joined.replace('\\"', '"').replace("\\\n", "")


class _GraphParser:
    """A recursive descent parser. Between braces, statements need nothing to separate them."""

    def __init__(self, drawing: Drawing, text: str, where: Location) -> None:
        self.drawing = drawing
        self.where = where
        self.text = "\n".join(map(tidy, text.split("\n")))
        tokens = (token for token in TOKEN.finditer(self.text) if token.lastgroup != "skip")
        self.tokens = list(islice(tokens, MAX_TOKENS + 1))
        if len(self.tokens) > MAX_TOKENS:
            raise TooLargeError(f"a graph's text may have {MAX_TOKENS:,} words and signs.", where)
        self.position = 0
        self.depth = 0
        # One of TYPES, if the text starts with one.
        self.type: str | None = None

    @property
    def kind(self) -> str | None:
        return self.tokens[self.position].lastgroup if self.position < len(self.tokens) else None

    @property
    def word(self) -> str:
        return self.tokens[self.position][0] if self.kind else ""

    def take(self) -> str:
        word = self.word
        self.position += 1
        return word

    def accept(self, word: str) -> bool:
        found = self.word.casefold() == word
        self.position += found
        return found

    def skip_newlines(self) -> None:
        while self.accept("\n"):
            pass

    def fail(self, mend: str) -> InvalidError:
        offset = self.tokens[min(self.position, len(self.tokens) - 1)].start()
        line = self.where.line and self.where.line + self.text.count("\n", 0, offset)
        start = max(self.text.rfind("\n", 0, offset) + 1, offset - 40)
        excerpt = shown(self.text[start:].partition("\n")[0])
        found = shown(self.word) if self.word.strip() else "end"
        message = f"unexpected {found} in the graph, in {excerpt}. {mend}"
        return InvalidError(message, Location(self.where.file, line))

    def graph(self) -> None:
        every = self.tokens
        self.tokens = [token for token in every if token[0] != "\n"]
        self.accept("strict")
        kind = self.take().casefold()
        self.position += self.kind == "name"
        if kind in TYPES and self.word == "{":
            if kind in ("mag", "pag"):
                raise self.fail(f"The edges of a {kind} stand for many graphs. Draw a dag.")
            self.type = kind
        else:
            self.tokens, self.position = every, 0
        self.statements({})

    def statements(self, edge_defaults: Mapping[str, str]) -> list[str]:
        """Reads up to a closing brace or the end, and returns the nodes that were named."""
        named = []
        while self.kind and not (self.depth and self.word == "}"):
            if self.kind == "end" or (self.kind == "option" and (self.depth or '"' in self.word)):
                self.take()
            elif self.type and self._starts_defaults():
                is_edge, attributes = self.take().casefold() == "edge", self.attributes()
                edge_defaults = {**edge_defaults, **attributes} if is_edge else edge_defaults
            else:
                named += self.chain(edge_defaults)
                is_free = self.depth and (self.kind != "other" or self.word in "{}")
                if self.kind not in (None, "end") and not is_free:
                    raise self.fail(
                        f"{EDGES} Put double quotes round a name with spaces or signs, and write "
                        "several nodes as {A B}."
                    )
        return named

    def _starts_defaults(self) -> bool:
        """Whether `graph [...]` follows or, in DOT, `node [...]` or `edge [...]`."""
        words = ("graph", "node", "edge") if self.type == "digraph" else ("graph",)
        following = [
            token.lastgroup for token in self.tokens[self.position + 1 : self.position + 2]
        ]
        return self.word.casefold() in words and following == ["attributes"]

    def chain(self, edge_defaults: Mapping[str, str]) -> list[str]:
        """Reads nodes with arrows between them, and returns the nodes."""
        groups, arrows = [self.nodes(edge_defaults)], []
        self.mark(groups[0], self.attributes())
        attributes = dict(edge_defaults)
        while self.kind == "arrow":
            arrows.append(self.take())
            self.skip_newlines()
            groups.append(self.nodes(edge_defaults))
            attributes |= self.attributes()
            if attributes.keys() & (LATENT | SELECTED):
                self.position -= 1
                raise self.fail("Mark a node on a line of its own: U [latent].")
        if arrows and (direction := attributes.get("dir", "forward")) not in DIRECTIONS:
            self.position -= 1
            raise self.fail(f"An edge needs a direction. {EDGES}")
        for left, arrow, right in zip(groups, arrows, groups[1:], strict=False):
            arrow = DIRECTIONS[direction] if arrow == "->" else ARROWS.get(arrow, arrow)
            self.drawing.connect(left, arrow, right, self.where)
        return [name for group in groups for name in group]

    def attributes(self) -> dict[str, str]:
        found = []
        while self.kind == "attributes":
            found += ATTRIBUTE.findall(self.take())
        return {_unquoted(key).casefold(): _unquoted(value) for key, value in found}

    def mark(self, names: list[str], attributes: Mapping[str, str]) -> None:
        if attributes.keys() & LATENT:
            self.drawing.latent.update(names)
        if attributes.keys() & SELECTED:
            self.drawing.selected.update(names)
        x, _, y = attributes.get("pos", "").removesuffix("!").partition(",")
        if (across := number(x)) is not None and (down := number(y)) is not None:
            position = across, -down if self.type == "digraph" else down
            self.drawing.positions |= dict.fromkeys(names, position)

    def nodes(self, edge_defaults: Mapping[str, str]) -> list[str]:
        """Reads a node, or a subgraph in braces, and returns its nodes."""
        if self.type == "digraph" and self.accept("subgraph"):
            self.position += self.kind == "name"
        if not self.accept("{"):
            names = [self.node()]
            while self.depth and self.accept(","):
                self.skip_newlines()
                names += [self.node()] if self.word != "}" else []
            return names
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.fail(f"Braces may be nested {MAX_NESTING} deep.")
        names = self.statements(edge_defaults)
        if not self.accept("}"):
            raise self.fail("Close every brace, as in {A B} -> Y.")
        self.depth -= 1
        return list(dict.fromkeys(names))

    def node(self) -> str:
        if self.kind != "name" or not (name := tidy(_unquoted(self.word))):
            raise self.fail("A name should stand here, as in Z -> X -> Y or {A B} -> Y.")
        self.drawing.parents.setdefault(name, set())
        check_size(len(self.drawing.parents), self.drawing.edges, self.where)
        self.take()
        while self.kind == "port" and self.type == "digraph":
            self.take()
        return name

import subprocess
import sys

import pytest

from causalbound.spec import read


def graph(text, **keys):
    found = read({"graph": text, "query": "1", **keys}).graph
    latents = sorted("".join(sorted(latent)) for latent in found.latents)
    return {name: "".join(parents) for name, parents in found.parents.items()}, latents


INSTRUMENT = {"Z": "", "X": "Z", "Y": "X"}, ["XY"]


@pytest.mark.parametrize(
    "text",
    [
        "Z -> X -> Y; X <-> Y",
        "Y <- X <- Z\nY <-> X;",
        ["Z->X", "X->Y<->X"],
        "Z → X → Y  # the trial\nX ↔ Y",
        "Z ->\n X -> Y; {X, Y} <-> {X Y}",
        'dag {\nbb="0,0,1,1"\nU [latent,pos="0.6,0.2"]\nX [exposure]\nZ [pos="latent"]\n'
        'U -> X [pos="1,2"]\nU -> Y\nX -> Y\nZ -> X\n}',
        "dag{ Z -> X X -> Y X <-> Y }",
        "dag{ Z X[e] Y[o] U[u] Z->X X<-U->Y<-X }",
        'strict DAG "my graph"\n{ U [a; latent=1] ; Z\n-> X U -> {X -> Y} }',
        'dag { "U" [l][pos="1,2"] "Z" -> "" + "X" U -> {X Y} X -> Y }',
        "digraph G { rankdir=LR; node [shape=box, label=<<b>a</b>>]; /* Y -> Z */ Z:e -> X:w\n"
        'subgraph c { rank=same; Y -> X [dir=back, label="a \\"]\\" b"] }\n'
        "{ edge [dir=both] X -> Y } Z -> X // Y -> X\n}",
        "digraph { U [latent]; Z, U -> X; U, X -> Y }",
    ],
)
def test_spellings_of_one_graph(text):
    assert graph(text) == INSTRUMENT


def test_order_is_topological_with_ties_by_first_appearance():
    assert list(graph("D; B -> A; C -> B; E", covariates=["K"])[0]) == list("KDCBAE")


def test_quoted_names():
    assert graph('"blood pressure" -> Y')[0] == {"blood pressure": "", "Y": "blood pressure"}


def test_latents_hand_on_their_parents():
    assert graph("Z -> X -> L -> Y; X <- U -> L", latent=["U", "L"]) == INSTRUMENT
    assert graph("X -> L -> K -> A; L -> B", latent=["K", "L"]) == (
        {"X": "", "A": "X", "B": "X"},
        ["AB"],
    )
    assert graph("U -> {A B}; U <-> C", latent="U")[1] == ["ABC"]


def test_only_bidirected_edges_merge_into_cliques():
    assert graph("A <-> B <-> C <-> A; C <-> D")[1] == ["ABC", "CD"]
    named = graph("U -> {A B}; V -> {B C}; W -> {A C}", latent=["U", "V", "W"])
    assert named[1] == ["AB", "AC", "BC"]


def test_covariates():
    parents, latents = graph("X -> Y; B -> A", covariates=["A", "B"])
    assert parents == {"B": "", "A": "B", "X": "BA", "Y": "BAX"}
    assert latents == ["AB"]


def test_no_covariate_affects_a_randomized_variable():
    parents, _ = graph("Z -> X", covariates=["A"], randomized=["Z"])
    assert parents == {"A": "", "Z": "", "X": "AZ"}


def test_positions_run_downwards():
    for kind, down in ("dag", 2.5), ("digraph", -2.5):
        text = kind + ' { X [pos="-1,2.5"] U [latent, pos="0,0"] X -> Y [pos="3,3"] }'
        assert read({"graph": text, "query": "1"}).graph.positions == {"X": (-1, down)}


@pytest.mark.parametrize("name", ["U", "E"])
def test_a_node_that_nothing_measures_is_latent(name):
    text = f"Z -> X -> Y; {name} -> X; {name} -> Y"
    table = {"information": ["P(Z, X, Y)"], "query": "E[Y(X=1)]"}
    assert graph(text, **table) == INSTRUMENT
    for keys in (
        {"information": []},
        {"variables": {name: 2}},
        {"information": ["P(Z, X, Y)", f"P({name} = 1) = 0.5"]},
        {"scenarios": {"a": f"P({name} = 1) = 0.5"}},
        {"query": f"sum[u in {name}](P(Y = u))"},
    ):
        assert name in graph(text, **table | keys)[0]


def test_an_unmeasured_covariate_confounds(refusal):
    keys = {"covariates": ["C"], "information": ["P(X, Y)"]}
    assert graph("X -> Y", **keys) == ({"X": "", "Y": "X"}, ["XY"])
    spec = {"graph": "X -> Y", "assume": "MTS(X, Y)", "query": "1", **keys}
    assert "no table has C" in refusal(spec)


def test_the_data_are_given_a_selected_node():
    def tables(**keys):
        problem = read({"graph": "dag { X -> Y -> S S [selected] }", "query": "1", **keys})
        return [(table.text, table.fixed) for table in problem.tables]

    assert tables(data=[{"X": 0, "Y": 1}]) == [("P(X, Y | S=1)", {0: 1})]
    assert tables(information=["P(Y | do(X))"], variables={"S": ["out", "kept"]}) == [
        ("P(Y | do(X), S=kept)", {1: 1})
    ]
    assert tables(information=["P(X | S=1)", "P(Y)"]) == [("P(X | S=1)", {0: 1}), ("P(Y)", {})]


def test_what_confounds_one_covariate_confounds_all():
    # A may cause B, and then B depends on the common cause of A and Y.
    assert graph("X -> Y; A <-> Y", covariates=["A", "B"])[1] == ["ABY"]


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("A -> B -> C -> A", {}, "cycle: A -> B -> C -> A"),
        ("A -> A", {}, "cycle"),
        ("A -> U -> A", {"latent": "U"}, "cycle"),
        ("A -- B", {}, "Edges are"),
        ("blood pressure -> Y", {}, "quotes"),
        ("A, B -> Y", {}, "{A B}"),
        ("{A B -> Y", {}, "Close every brace"),
        ("dag { A -- B }", {}, "Edges are"),
        ("pag { A @-> B }", {}, "Draw a dag"),
        ("mag { A -> B }", {}, "Draw a dag"),
        ("digraph { A -> B [dir=none] }", {}, "needs a direction"),
        ("dag { A -> U [u] }", {}, "line of its own"),
        ("dag { A -> S S [s, u] }", {}, "cannot be latent"),
        ("{" * 100, {}, "nested"),
        ("C -> X", {"covariates": "C", "randomized": "X"}, "covariates affect it"),
        ("L -> X", {"covariates": "C", "randomized": "X"}, "covariates affect it"),
        ("C <-> X", {"covariates": "C", "randomized": "X"}, "share a cause"),
        ("Arm -> Y", {"randomized": "Arn"}, "Did you mean 'Arm'"),
        ("A ->", {}, "unexpected end"),
        ("Hidden -> A", {"latent": "Hiden"}, "Did you mean 'Hidden'"),
        ("U", {"latent": "U"}, "no observed variable"),
        ("X -> C", {"covariates": "C"}, "has the parent X"),
        ("X", {"covariates": "A, B"}, "[A, B]"),
    ],
)
def test_bad_graphs(refusal, text, keys, words):
    assert words in refusal({"graph": text, "query": "1", **keys})


def test_the_line_within_a_block_is_named(write, refusal):
    assert "line 4" in refusal(write("s.yaml", "query: 1\ngraph: |\n  A -> B\n  B => C\n"))


def test_huge_graphs_are_refused(refusal):
    group = "{" + " ".join(f"V{i}" for i in range(1000)) + "}"
    assert "edges" in refusal({"graph": f"{group} <-> {group}", "query": "1"}, "too_large")
    # Every choice of one node from each of 10 triples is a clique.
    pairs = [f"V{a} <-> V{b}" for a in range(30) for b in range(a) if a // 3 != b // 3]
    assert "latents" in refusal({"graph": pairs, "query": "1"}, "too_large")


def test_networkx_is_not_imported_without_a_triangle():
    code = (
        "import sys; from causalbound.spec import read;"
        "read({'graph': 'A <-> B <-> C', 'query': '1'}); sys.exit('networkx' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

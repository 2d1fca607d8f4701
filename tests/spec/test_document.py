import pickle

import pytest

from causalbound.spec import bundle, json_schema, read

START = "graph: X -> Y\nquery: ATE(X, Y)\n"


def test_scalars_stay_text(write):
    levels = "variables: {X: [no, yes], Y: [01, 02]}\nparameters: {p: 1e-3, q: 1/4}\nassume:\n"
    problem = read(write("s.yaml", START + levels))
    assert [it.labels for it in problem.variables.values()] == [("no", "yes"), ("01", "02")]
    assert problem.variables["Y"].scores == (1, 2)
    assert problem.parameters == {"p": 0.001, "q": 0.25}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write, encoding):
    content = f"---\nname:\xa0Étude\n{START}---\n".replace("\n", "\r\n").encode(encoding)
    assert read(write("s.yaml", content)).name == "Étude"


def test_aliases(write):
    problem = read(write("s.yaml", START + "variables: {X: &b [no, yes], Y: *b}"))
    assert problem.variables["Y"].labels == ("no", "yes")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["empty"]),
        ("X,Y\n0,1\n", ["not a mapping"]),
        ("\x01\x02", ["not a text file"]),
        ("graph: X", ["'query' is missing"]),
        ("graph: X\nquary: 1", ["line 2", "Did you mean 'query'"]),
        (START + "query: 1", ["line 3", "repeated (first on line 2)"]),
        (START + "count: n", ["line 3", "no 'data' beside it"]),
        (START + "information:\n- data: a.csv\n  mising: drop", ["line 5", "'missing'"]),
        (START + "model: jiont", ["line 3", "'graph' or 'joint'"]),
        (START + "parameters: {p: nan}", ["should be a number"]),
        (START + "variables:\n  X: 0, 1", ["line 4", "a list such as"]),
        (START + "variables:\n  X: [1, 1.0]", ["repeated"]),
        (START + "variables:\n  X: {cut: [5, 3]}", ["must rise"]),
        (START + "variables:\n  X: {cut: [5], values: [1]}", ["needs 2 numbers"]),
        (START + "variables:\n  W: 2", ["not a variable"]),
        (START + "information: [P(X=1, Y=1) = 0]", ["line 3", "quotes"]),
        (START + "data: {file: a.csv}", ["a list of rows"]),
        (START + "data: .", ["not a file"]),
        (START + "---\n" + START, ["second YAML document"]),
        ("graph: {A B} -> Y\nquery: 1", ["line 1", "quotes"]),
        ("graph: X\nquery:\n\tq: 1", ["line 3", "tabs"]),
        ("graph: " + "[" * 50 + "]" * 50, ["nested"]),
        ("graph: " + "[" * 100_000, ["line 1"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_specs(write, refusal, content, words):
    message = refusal(write("s.yaml", content))
    assert [word for word in ["s.yaml", *words] if word not in message] == []


def test_limits(write, refusal):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
    assert "aliases" in refusal(write("s.yaml", bomb), "too_large")
    assert "characters" in refusal(write("s.yaml", "#" * 5_000_000), "too_large")
    assert "levels" in refusal(write("s.yaml", START + "variables: {X: 99999999999}"), "too_large")


def test_parameters_are_overridden(refusal):
    spec = {"graph": "X", "query": "harm", "parameters": {"harm": 0, "other": 2}}
    assert read(spec, parameters={"harm": 0.1}).parameters == {"harm": 0.1, "other": 2}
    assert "Did you mean 'harm'" in refusal(spec, parameters={"ham": 1})
    assert "finite" in refusal(spec, parameters={"harm": float("nan")})


def test_a_bundle_needs_no_files(write, cells):
    paths = write("s.yaml", START + "data: d.csv"), write("d.csv", "X,Y,count\n0,1,5\n")
    packed = pickle.dumps(bundle(paths[0]))
    for path in paths:
        path.unlink()
    assert cells(pickle.loads(packed)) == {("0", "1"): 5}


@pytest.mark.parametrize("content", [None, "graph: [", START + "data: absent.csv"])
def test_a_bundle_gives_the_same_message(tmp_path, write, refusal, content):
    path = tmp_path / "s.yaml" if content is None else write("s.yaml", content)
    assert refusal(pickle.loads(pickle.dumps(bundle(path)))) == refusal(path)


def test_the_schema_describes_what_users_write():
    schema = json_schema()
    keys = schema["properties"]
    assert schema["required"] == ["graph", "query"]
    assert schema["additionalProperties"] is False
    assert [option["type"] for option in keys["graph"]["anyOf"]] == ["string", "array"]
    size, labels, *_ = keys["variables"]["additionalProperties"]["oneOf"]
    assert size["type"] == "integer"
    assert labels["items"]["type"] == ["string", "number", "boolean"]
    assert all("description" in key for key in keys.values())

"""A batch as JUnit XML: a suite for each spec, a case for each query and each line of `expect`."""

import json
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from causalbound.errors import Status
from causalbound.report.escape import visible

DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
# How every such file begins.
OPENING = f'{DECLARATION}<testsuites name="causalbound"'


def document(results: Sequence[dict[str, Any]], seconds: Sequence[float]) -> str:
    root = Element("testsuites", name="causalbound")
    root.extend([_suite(*pair) for pair in zip(results, seconds, strict=True)])
    _count(root, sum(seconds))
    indent(root)
    return f"{DECLARATION}{tostring(root, encoding='unicode')}\n"


def _suite(result: dict[str, Any], seconds: float) -> Element:
    spec = visible(result["spec"])
    suite = Element("testsuite", name=spec, file=spec)

    def case(name: str, status: str, message: str | None) -> Element:
        element = SubElement(suite, "testcase", classname=spec, name=visible(name))
        if status != Status.OK:
            tag = "failure" if status == Status.EXPECTATION_FAILED else "error"
            text = visible(message or status)
            SubElement(element, tag, type=str(status), message=text).text = text
        return element

    for query in result["queries"]:
        element = case(query["name"], query["status"], query["message"])
        SubElement(element, "system-out").text = json.dumps(query)
    for check in result["checks"]:
        status = Status.OK if check["passed"] else Status.EXPECTATION_FAILED
        message = f"wanted {check['expect']}, got {json.dumps(check['got'])}"
        case(f"expect {check['expect']}", status, message)
    if not len(suite) or (result["status"] != Status.OK and suite.find("*/*[@type]") is None):
        case("spec", result["status"], result["message"])
    _count(suite, seconds)
    return suite


def _count(element: Element, seconds: float) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    element.set("time", f"{seconds:.3f}")

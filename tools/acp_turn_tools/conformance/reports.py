"""A run as text, as JSON and as JUnit XML."""

import json
import textwrap
from xml.etree import ElementTree

import click

from acp_turn_tools.conformance.results import FAILING, PASSING, CaseResult, Status, SuiteResult
from acp_turn_tools.terminal import one_line, printable

COLOURS: dict[Status, str] = {"passed": "green", "failed": "red", "unexpected_pass": "red"}


def case_as_text(case: CaseResult, name_width: int) -> str:
    status = click.style(f"{_words(case.status):<15}", fg=COLOURS.get(case.status, "yellow"))
    headline = f"{status} {case.name:<{name_width}}  {one_line(case.note)}".rstrip()
    return f"{headline}\n{textwrap.indent(_details(case), ' ' * 4)}".rstrip()


def summary(report: SuiteResult) -> str:
    counts = ", ".join(f"{n} {_words(status)}" for status, n in report.counts.items() if n)
    why = f" {printable(report.inconclusive)}" if report.verdict == "inconclusive" else ""
    return f"{report.verdict.capitalize()}: {counts}.{why}"


def as_json(report: SuiteResult) -> str:
    cases = [
        {
            "name": case.name,
            "status": case.status,
            "note": case.note,
            "seconds": round(case.seconds, 3),
            "findings": [finding.as_json() for finding in case.findings],
            "trace": case.trace and str(case.trace),
        }
        for case in report.cases
    ]
    whole = {"suite": report.suite, "subject": report.subject, "verdict": report.verdict}
    return json.dumps(
        {**whole, "summary": summary(report), "counts": report.counts, "cases": cases}
    )


def as_junit(report: SuiteResult) -> bytes:
    """JUnit knows three results, so whatever neither passed nor fails the run is `skipped`."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=report.suite)
    cases = list(report.cases)
    if report.verdict == "inconclusive":  # or a dashboard would show the run as green
        cases.append(CaseResult("conclusive", "failed", note=report.inconclusive))
    for case in cases:
        names = {"classname": report.suite, "name": case.name, "time": f"{case.seconds:.3f}"}
        element = ElementTree.SubElement(suite, "testcase", names)
        if case.status in PASSING:
            detail = ElementTree.SubElement(element, "system-out")
        else:
            tag = "failure" if case.status in FAILING else "skipped"
            rules = ", ".join(dict.fromkeys(finding.rule for finding in case.findings))
            message = f"{_words(case.status)}: {rules or one_line(case.note)}"
            detail = ElementTree.SubElement(element, tag, message=message)
        detail.text = f"{one_line(case.note)}\n{_details(case)}".strip()
    for count, tag in {"tests": "testcase", "failures": "failure", "skipped": "skipped"}.items():
        suite.set(count, str(len(suite.findall(f".//{tag}"))))
    suite.set("errors", "0")
    ElementTree.indent(root)
    xml = ElementTree.tostring(root, encoding="unicode", xml_declaration=False)
    # These two are the only characters that `one_line` lets through and XML forbids.
    return xml.replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd").encode()


def _details(case: CaseResult) -> str:
    trace = [f"trace: {one_line(str(case.trace))}"] if case.trace else []
    return "\n".join([*map(str, case.findings), *trace])


def _words(status: Status) -> str:
    return status.replace("_", " ")

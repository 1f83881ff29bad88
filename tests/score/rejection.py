"""How a faulty kernel must be rejected, and whether its results agree."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from case_line import Case

FAILURES = {"fail", "crash"}
WORST_ELEMENT = re.compile(r"got (\S+), expected (\S+)")


@dataclass(frozen=True)
class Rejection:
    # Every failure's message starts with this pattern.
    check: str
    # Every failure is on such a case, and the kernel passes a case of another kind.
    cases: Callable[[Case], bool] | None = None
    # Holds of every wrong element that a message names, given what it got and expected.
    element: Callable[[float, float], bool] | None = None
    # Some failure's message holds this pattern.
    at_least_once: str = ""
    # The fault is in every case, so the kernel need pass none.
    everywhere: bool = False

    def objection(self, results):
        """Why the results of one kernel tell of some other fault, or None."""
        failures = [result for result in results if result["status"] in FAILURES]
        if not failures:
            return "not rejected"
        for failure in failures:
            if reason := self._objection_to(failure):
                return f"{reason}: {failure['case']}: {failure['message']}"
        if not any(re.search(self.at_least_once, failure["message"]) for failure in failures):
            return f"no failure says '{self.at_least_once}'"
        if not self.everywhere and not any(map(self._is_passed_elsewhere, results)):
            return "passes no case that its fault should spare"
        return None

    def _objection_to(self, failure):
        if not re.match(self.check, failure["message"]):
            return "rejected by another check"
        if self.cases and not self.cases(Case(failure["case"])):
            return "fails on another kind of case"
        worst = WORST_ELEMENT.search(failure["message"])
        if self.element and worst and not self.element(*map(float, worst.groups())):
            return "wrong in another way"
        return None

    def _is_passed_elsewhere(self, result):
        if result["status"] != "pass" or result.get("vacuous"):
            return False
        case = Case(result["case"])
        return case.size > 0 and not (self.cases and self.cases(case))

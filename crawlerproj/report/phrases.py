"""The words that the formats share."""

from crawlerproj.report.result import Problem, Referrer, Report
from crawlerproj.report.verdicts import Finding, Verdict
from crawlerproj.text import counted

HEADINGS: dict[Verdict, str] = {
    "broken": "Broken",
    "missing_fragment": "Missing fragments",
    "unverified": "Unverified",
    "moved": "Moved",
}
#: Why a linked URL was not checked. These are also keys of the summary.
UNCHECKED = {
    "unchecked_internal": "on the crawled sites with no record",
    "beyond_depth": "beyond the depth limit",
    "unchecked_external": "on other sites",
    "ignored": "ignored",
}
#: A link that this many pages hold was hardly written into each of them.
TEMPLATE_PAGES = 25
EXAMPLES = 3


def headline(report: Report) -> str:
    if report.incomplete:
        return f"Could not check: {report.incomplete}"
    noun = "new fault" if report.has_baseline else "fault"
    return counted(report.failing, noun) if report.failing else f"No {noun}s"


def totals(report: Report, *, with_verdicts: bool = True) -> list[str]:
    """Return the summary as sentences."""
    summary = report.summary
    lines = [
        *report.notes,
        f"{counted(summary['pages'], 'page')} with {counted(summary['links'], 'link')}; "
        f"{counted(summary['urls'], 'URL')} on {counted(summary['hosts'], 'host')}.",
    ]
    if with_verdicts:
        lines.append(
            f"{summary['broken']:,} broken, {counted(summary['missing_fragment'], 'missing fragment')}, "
            f"{summary['unverified']:,} unverified, {summary['moved']:,} moved."
        )
    if report.has_baseline:
        lines.append(
            f"Against the baseline: {summary['new']:,} new, {summary['known']:,} known, {summary['mended']:,} mended."
        )
    if unchecked := [f"{summary[key]:,} {words}" for key, words in UNCHECKED.items() if summary[key]]:
        lines.append(f"URLs not checked: {', '.join(unchecked)}.")
    return lines


def remarks(finding: Finding) -> list[tuple[str, str]]:
    """Return what else there is to say of a finding: pairs of our words and text that may come from a page."""
    found = []
    if finding.detail:
        found.append(("detail:", finding.detail))
    if finding.suggestion:
        found.append(("did you mean", f"#{finding.suggestion}"))
    if finding.moved_to:
        found.append(("now at", finding.moved_to))
    if finding.redirects and finding.redirects[-1] != (finding.moved_to or "").partition("#")[0]:
        found.append((f"after {counted(len(finding.redirects), 'redirect')}, at", finding.redirects[-1]))
    return found


def how_widely_linked(problem: Problem) -> str:
    """Say how widely a problem is linked."""
    if not problem.pages:
        return "a start URL"
    return f"on {counted(problem.pages, 'page')}" + (
        ", probably in a template" if problem.pages >= TEMPLATE_PAGES else ""
    )


def place(referrer: Referrer) -> str:
    """Return `file:line`, which editors and terminals open, or a URL and its line."""
    if referrer.line is None:
        return referrer.file or referrer.page
    return f"{referrer.file}:{referrer.line}" if referrer.file else f"{referrer.page} line {referrer.line}"


def places_shown(report: Report, problem: Problem) -> list[Referrer]:
    """Return the places that people need to see: one example in a fold, a few for a template, else every page."""
    if problem.fold is not None:
        return report.sample_referrers(problem, 1, per_page=1)
    if problem.pages >= TEMPLATE_PAGES:
        return report.sample_referrers(problem, EXAMPLES, per_page=1)
    return report.sample_referrers(problem, TEMPLATE_PAGES * EXAMPLES, per_page=EXAMPLES)

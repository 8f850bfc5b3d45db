"""One page on the whole class. It has no script, loads nothing, and folds the names away."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup, escape

from t2l.grading.classroom import reports
from t2l.grading.classroom.marking import Settings
from t2l.grading.classroom.standings import Standing
from t2l.grading.classroom.students import Class
from t2l.grading.judge.verdict import MARKS, NOT_STARTED, PASSED, WRONG, Fact, Mark
from t2l.text.messages import listed, say, say_count, to_say, together
from t2l.text.palette import HUES
from t2l.text.richtext import with_code

_COMMONEST = 6
_MOST_BARS = 20  # past this many points, the spread is in tenths of the whole
_EXAMPLE = (Fact.INPUT, Fact.PART, Fact.EXPECTED, Fact.RECEIVED)
_COUNTS = {
    PASSED: to_say("{count} passed"),
    WRONG: to_say("{count} wrong"),
    NOT_STARTED: to_say("{count} not started"),
}
_PAGE = Markup("""<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ {hues} }}
{style}</style>
{main}
</html>
""")


def _h(tag: str, *children: object, **attributes: object) -> Markup:
    """An element such as `div.card`. Each child is escaped, unless it is an element."""
    name, _, classes = tag.partition(".")
    attributes |= {"class": classes} if classes else {}
    listed = Markup().join(Markup(' {}="{}"').format(*pair) for pair in attributes.items())
    return Markup("<{0}{1}>{2}</{0}>").format(name, listed, Markup(" ").join(map(escape, children)))


def _css_class(status: str) -> str:
    return status.replace(" ", "-")


def _figures(group: Class) -> Markup:
    graded = [one for one in group.students if one.marks]
    figures = {say("graded, of {count}", count=len(group.students)): str(len(graded))}
    if len({one.max_score for one in graded}) == 1:
        scores, points = [one.score or 0 for one in graded], graded[0].max_score
        figures[say("median, of {points}", points=points)] = f"{statistics.median(scores):g}"
        figures[say("mean")] = f"{statistics.mean(scores):.1f}"
    figures[say("with full marks")] = str(sum(one.score == one.max_score for one in graded))
    figures[say("late")] = str(sum(one.late for one in group.students))
    figures[say("with no mark")] = str(len(group.students) - len(graded))
    return _h("ul.figures", *(_h("li", _h("b", n), label) for label, n in figures.items()))


def _spread(students: Sequence[Standing]) -> Markup:
    marks = [(one.score or 0, one.max_score) for one in students if one.max_score]
    most = max((points for _, points in marks), default=0)
    if most <= _MOST_BARS and all(points == most for _, points in marks):
        counts = Counter(score for score, _ in marks)
        labels, axis = list(map(str, range(most + 1))), say("Students, by their points")
    else:
        counts = Counter(10 * score // points for score, points in marks)
        labels = [str(10 * tenth) for tenth in range(11)]
        axis = say("Students, by their percentage of the points, rounded down to tens")
    tallest = max(counts.values(), default=1)
    bars = [
        _h(
            "li",
            _h("b", counts[n] or ""),
            _h("i", style=f"height:{13 * counts[n] / tallest:.2f}rem"),
            _h("span", label),
            title=say_count("{mark}: {n} student", "{mark}: {n} students", counts[n], mark=label),
        )
        for n, label in enumerate(labels)
    ]
    return _h(
        "section", _h("h2", say("The spread of marks")), _h("ol.spread", *bars), _h("p", axis)
    )


def _exercises(group: Class) -> Markup:
    rows = []
    for entry in group.entries:
        counts = Counter(mark.verdict.status for mark in group.marks if mark.name == entry.name)
        present = [status for status in MARKS if counts[status]]
        parts = [_h(f"i.{_css_class(s)}", style=f"flex:{counts[s]}") for s in present]
        words = [
            _h(f"span.{_css_class(s)}", MARKS[s], say(_COUNTS[s], count=counts[s])) for s in present
        ]
        rate = _h("b", f"{counts[PASSED] / counts.total():.0%}" if counts else "")
        rows.append(_h("li", _h("code", entry.name), rate, _h("div", *parts), _h("small", *words)))
    return _h("section", _h("h2", say("Each exercise's pass rate")), _h("ul.exercises", *rows))


def _card(tally: reports.Tally, mark: Mark) -> Markup:
    """`mark` is one student's. What the check gave and got is shown, but none of their code."""
    verdict = mark.verdict
    evidence = tuple(line for line in verdict.evidence if line[0] in _EXAMPLE)
    example = replace(verdict, evidence=evidence, printed="", misconception="", section="")
    share = say("{count} of {graded}", count=tally.answers, graded=tally.graded)
    body = [_h("p", Markup(with_code(tally.message)))]
    if verdict.section:
        body.append(_h("p.section", Markup(mark.section_line(link=False).html)))
    if evidence:
        shown = Markup(replace(mark, verdict=example).render(link=False).html)
        body.append(_h("details", _h("summary", say("An example")), shown))
    return _h("li", _h("h3", _h("code", tally.exercise), _h("b", share)), *body)


def _teach_again(marks: Sequence[Mark]) -> Markup:
    tallies = reports.misconceptions(marks)
    known = [tally for tally in tallies if tally.id]
    examples = {(mark.name, mark.verdict.misconception_id): mark for mark in reversed(marks)}
    cards = [_card(tally, examples[tally.exercise, tally.id]) for tally in known]
    body = [_h("ol.cards", *cards[:_COMMONEST])] if cards else []
    if rarer := cards[_COMMONEST:]:
        more = say_count("{n} more misconception", "{n} more misconceptions", len(rarer))
        body.append(_h("details.more", _h("summary", more), _h("ol.cards", *rarer)))
    if unknown := sum(tally.answers for tally in tallies if not tally.id):
        rest = say_count(
            "{n} wrong answer fits no known misconception.",
            "{n} wrong answers fit no known misconception.",
            unknown,
        )
        body.append(_h("p", rest))
    heading = _h("h2", say("What to teach again"))
    return _h("section.wide", heading, *body or [_h("p", say("No answer was wrong."))])


def _folded(heading: str, *body: Markup) -> Markup:
    return _h("details.names wide", _h("summary", _h("h2", heading)), *body)


def _to_look_at(group: Class, remarks: Sequence[str]) -> Markup:
    items = [_h("li", remark) for remark in remarks]
    items += [_h("li", _h("code", one.result.file), one.reason) for one in group.unmatched]
    items += [
        _h("li", _h("b", s.name), together(*s.warnings)) for s in group.students if s.warnings
    ]
    same = say("These have identical code:")
    items += [_h("li", same, _h("b", listed(names, ";"))) for names in group.identical]
    heading = say_count("{n} thing to look at", "{n} things to look at", len(items))
    return _folded(heading, _h("ul", *items)) if items else Markup()


def _every_student(group: Class, folders: Mapping[str, str]) -> Markup:
    def row(one: Standing) -> Markup:
        page = quote(f"{folders[one.files[0]]}/feedback.html") if one.files else ""
        signs = [
            _h(f"span.{_css_class(m.verdict.status)}", MARKS[m.verdict.status], title=m.name)
            for m in one.marks
        ]
        said = _h("small", together(*one.warnings, *one.notes))
        return _h(
            "tr",
            _h("th", _h("a", one.name, href=page) if page else one.name, scope="row"),
            _h("td", "–" if one.score is None else one.score),
            _h("td", *signs, _h("mark", say("late")) if one.late else "", said),
        )

    header = [
        _h("th", label, scope="col") for label in (say("Student"), say("Points"), say("Marks"))
    ]
    table = _h("table", _h("thead", _h("tr", *header)), _h("tbody", *map(row, group.students)))
    return _folded(say("Every student"), table)


def class_page(
    group: Class, settings: Settings, folders: Mapping[str, str], remarks: Sequence[str]
) -> str:
    title = settings.course.title or say("How the class did")
    marked = [_spread(group.students), _exercises(group), _teach_again(group.marks)]
    main = _h(
        "main",
        _h("header.wide", _h("h1", title), _figures(group)),
        _to_look_at(group, remarks),
        *(marked if group.marks else []),
        _every_student(group, folders),
        _h("footer.wide", reports.graded_by(settings)),
    )
    hues = " ".join(f"--{name}: light-dark({a}, {b});" for name, (a, b) in HUES.items())
    style = Markup(Path(__file__).with_suffix(".css").read_text(encoding="utf-8"))
    page = _PAGE.format(language=reports.language(), title=title, hues=hues, style=style, main=main)
    return str(page)

"""The page itself. It has no script, and its policy forbids it to load anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from mimn_engine.hand_ins import Answer, Submission
from mimn_engine.progress import report
from mimn_gui.export.web import webp_uri
from mimn_gui.kit.assets import asset
from mimn_gui.kit.typesetting import svg
from mimn_gui.lessons.captions import caption_html
from mimn_gui.lessons.goal import Goal, Standing, hand_in_words
from mimn_gui.lessons.handout.film import Film
from mimn_gui.lessons.lesson import Lesson
from mimn_gui.lessons.results import Attempt
from mimn_gui.lessons.scene import Scene

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Student:
    name: str
    attempts: Mapping[int, Attempt]  # by scene

    def solved_in(self, lesson: Lesson) -> list[int]:
        """The scenes that show the student's own bags, and so need no other picture."""
        return [index for index in self.attempts if lesson.scenes[index].is_sealed]


def page(lesson: Lesson, films: Sequence[Film], student: Student | None = None) -> str:
    sections = "\n".join(
        _section(index, scene, film, student)
        for index, (scene, film) in enumerate(zip(lesson.scenes, films, strict=True))
    )
    title = escape(lesson.title)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
{_submission(lesson, student).as_html() if student else ""}
<title>{title}</title>
<style>{asset("handout.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<header><p class="kicker">Multiple instance learning</p><h1>{title}</h1></header>
{_summary(lesson, student) if student else ""}
{sections}
<footer>Made with MIMN Explorer</footer>
</body>
</html>
"""


def _standing(goal: Goal, attempt: Attempt | None) -> Standing:
    return Standing(goal, attempt.value) if attempt else Standing(goal, obstacle="No result")


def _verdict(standing: Standing) -> str:
    return f'<span class="verdict{" met" * standing.met}">{standing.verdict}</span>'


def _goals(lesson: Lesson, student: Student) -> list[tuple[int, Goal, Attempt | None]]:
    """Each with its scene's number."""
    scenes = enumerate(lesson.scenes)
    return [(index + 1, scene.goal, student.attempts.get(index)) for index, scene in scenes if scene.goal]


def _submission(lesson: Lesson, student: Student) -> Submission:
    answers = []
    for number, goal, attempt in _goals(lesson, student):
        answer = Answer(number, str(goal))
        if attempt is not None:
            met, settings = _standing(goal, attempt).met, "; ".join(attempt.settings[1:])
            answer = Answer(number, str(goal), met, attempt.value, settings, attempt.hand_in)
        answers.append(answer)
    return Submission(lesson.title, student.name, tuple(answers))


def _summary(lesson: Lesson, student: Student) -> str:
    has_sealed, rows, n_met = any(scene.is_sealed for scene in lesson.scenes), [], 0
    for number, goal, attempt in _goals(lesson, student):
        standing = _standing(goal, attempt)
        sealed = f"<b>{attempt.hand_in.sealed:.3f}</b>" if attempt and attempt.hand_in else "–"
        rows.append(
            f'<tr><td><a href="#scene-{number}">Scene {number}</a><td>{goal}<td>{standing.number}'
            f"<td>{_verdict(standing)}{f'<td>{sealed}' * has_sealed}"
        )
        n_met += standing.met
    head = f"<tr><th>Where<th>Goal<th>Best result<th>State{'<th>On the sealed bags' * has_sealed}"
    return (
        f'<section class="results"><h2>{escape(student.name) or "Results"}: {n_met} of {len(rows)} met</h2>'
        f"<table>{head}{''.join(rows)}</table></section>"
    )


def _section(index: int, scene: Scene, film: Film, student: Student | None) -> str:
    report()
    parts = [f'<div class="words"><h2>{index + 1}</h2><div>{caption_html(scene.caption, svg)}</div></div>']
    attempt = student.attempts.get(index) if student else None
    if scene.goal:
        standing = _standing(scene.goal, attempt)
        result = f"<span>Best result: <b>{standing.number}</b></span>" * bool(attempt) + _verdict(standing)
        goal = f"<p><b>Goal: {scene.goal}</b>{result if student else ''}</p>"
        parts.append(f'<div class="goal">{goal}{_solution(scene.goal, attempt) if attempt else ""}</div>')
    if film.problem:
        parts.append(f'<p class="problem">This scene has no picture. {escape(film.problem)}</p>')
    elif film.still:
        parts.append(_figure(index + 1, film, scene.training == "play"))
    return f'<section id="scene-{index + 1}">{"".join(parts)}</section>'


def _solution(goal: Goal, attempt: Attempt) -> str:
    words = "<p>Not handed in.</p>" * (goal.part == "sealed")
    if (hand_in := attempt.hand_in) is not None:
        again = f" These bags were opened {hand_in.count} times." * (hand_in.count > 1)
        words = (
            f"<blockquote>{escape(hand_in.reason)}</blockquote>"
            f"<p><b>{hand_in_words(goal, hand_in)}.{again}</b></p>"
        )
    picture = f'<img alt="The student\'s solution" src="{webp_uri([attempt.picture])}">'
    return f"{words}<figure>{picture}{_settings(attempt.settings)}</figure>"


def _figure(number: int, film: Film, playing: bool) -> str:
    parts = [f'<img class="still" alt="The window in scene {number}" src="{film.still}">']
    if film.animation:
        parts.insert(0, f'<input type="checkbox" id="play-{number}"{" checked" * playing}>')
        parts.append(f'<img class="moving" loading="lazy" alt="Its training" src="{film.animation}">')
        parts.append(
            f'<label for="play-{number}"><span>▶ Play the training</span><span>■ Stop</span></label>'
        )
    return f"<figure>{''.join(parts)}{_settings(film.settings)}</figure>"


def _settings(lines: Sequence[str]) -> str:
    return f"<figcaption>{'<br>'.join(map(escape, lines))}</figcaption>"

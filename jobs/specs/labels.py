"""What a heading or a bold label says of the list under it."""

import re
import unicodedata
from typing import Literal

Topic = Literal["criteria", "success-criteria", "metrics", "aside"]


def fold(text: str) -> str:
    """Lower-case words with no accents, punctuation or emoji."""
    letters = (char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char))
    return " ".join(re.findall(r"[^\W_]+", "".join(letters)))


def _phrases(listing: str) -> frozenset[str]:
    return frozenset(fold(phrase) for phrase in listing.split(","))


_TOPICS: dict[Topic, frozenset[str]] = {
    "criteria": _phrases("""
        acceptance criteria, acceptance criterion, acceptance criterias, acceptance scenarios, acceptance tests,
        acceptance requirements, acceptance conditions, acceptance checks, acceptance checklist, acceptance,
        definition of done, done when, done criteria, completion criteria, exit criteria, ac, acs, dod,
        akzeptanzkriterien, abnahmekriterien, critères d'acceptation, critères d'acceptance, définition de terminé,
        criterios de aceptación, definición de hecho, definición de terminado, critérios de aceitação,
        critérios de aceite, definição de pronto, criteri di accettazione, acceptatiecriteria, kryteria akceptacji,
        acceptanskriterier, akseptansekriterier, acceptkriterier, akceptační kritéria, kabul kriterleri,
        kriteria penerimaan, tiêu chí chấp nhận, критерии приёмки, критерии готовности, критерії прийняття,
        критерії приймання, 受け入れ基準, 受け入れ条件, 受入基準, 受入条件, 受け入れシナリオ, 完了条件, 完了の定義,
        验收标准, 验收条件, 验收场景, 完成标准, 驗收標準, 驗收條件, 驗收情境, 인수 조건, 인수 기준,
        수용 기준, 승인 기준, 수락 기준, 완료 조건, معايير القبول"""),
    "success-criteria": _phrases(
        "success criteria, 成功基準, 成功标准, 成功標準, criterios de éxito, erfolgskriterien"
    ),
    "metrics": _phrases("""
        success metrics, success metric, measurable outcomes, metrics of success, erfolgsmetriken, métricas de éxito,
        métricas de sucesso, indicateurs de succès, métriques de succès, metriche di successo, метрики успеха,
        成功指標, 成功指标, 성공 지표"""),
    "aside": _phrases("""
        note, notes, technical notes, implementation notes, out of scope, not in scope, non goals, future work,
        follow up, follow ups, next steps, nice to have, optional, stretch goals, open questions, references, related,
        dependencies, checklist, test plan, how to test, screenshots, additional context, context, background,
        removed requirements, review acceptance checklist"""),
}
_NUMBERING = re.compile(r"^(?:\d+ )+")
_QUALIFIER = re.compile(r"[(:/\[\uff08\uff1a\u2013\u2014]| - | for ", re.I)
_KIND_OF = re.compile(r"^(?:(?:non )?functional|technical|overall|general|global|additional|\w{1,12}(?: ?\d+)+) ")
_LONGEST_LABEL = 120

_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}")
_NOTHING = re.compile(r"|n a|na|none|tbd|tba|todo|no response|not applicable|(?:criteri(?:on|a)|ac|item) ?\d*")
_PLEDGE = re.compile(
    r"i (?:have|ve) (?:read|signed|searched|performed|self reviewed|followed|checked|commented|added|updated|made)\b"
    r"|i (?:agree|confirm|certify|accept)\b|my (?:code|changes?|pr|commits?) (?:follows?|generates?)\b"
)


def topic_of(label: str) -> Topic | None:
    if len(label) > _LONGEST_LABEL:
        return None
    name = _NUMBERING.sub("", fold(_QUALIFIER.split(re.sub(r"^:\w+:", "", label))[0]))
    names = {name, _KIND_OF.sub("", name)}
    return next((topic for topic, phrases in _TOPICS.items() if names & phrases), None)


def is_boilerplate(text: str) -> bool:
    """An unfilled slot of a template, or a pledge such as "I have read the guidelines"."""
    words = fold(text)
    return bool(_PLACEHOLDER.fullmatch(text) or _NOTHING.fullmatch(words) or _PLEDGE.match(words))

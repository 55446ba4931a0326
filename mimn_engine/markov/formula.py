"""The model in words and formulas, under the settings in force. Free of scikit-learn and SciPy."""

import re
from collections.abc import Mapping
from typing import Any, Literal

_FACTORS = {"none": "", "sqrt": r"\sqrt{m_0/m}\,", "size": r"(m_0/m)\,"}
_KERNELS = {
    "rbf": r"\exp(-γ\,\Vert x - x′\Vert^2)",
    "soft-rbf": r"\exp(-γ\,\Vert \tanh(x/2σ) - \tanh(x′/2σ)\Vert^2)",
    "poly": r"(1 + γ\,x \cdot x′)^DEGREE",
    "chi2": r"\exp(-γ\,Σ\,(x - x′)^2 / (x + x′))",
    "intersection": r"γ\,Σ\,\min(x, x′)",
}
_AS_TEXT = {
    r"\Vert ": "‖", r"\Vert": "‖", r" \cdot ": "·", r"\,": " ", r"\sqrt{m_0/m}": "√(m₀/m)", "_i": "ᵢ",
    "_k": "ₖ", "_0": "₀", "_1": "₁", "_+": "₊", "_-": "₋", "_±": "±", "^+": "⁺", "^-": "⁻", "^2": "²",
    "-": "−", "_h": " over h of", "\\": "",
}  # fmt: skip


# What makes a bag positive under MIMN: one instance, the whole bag, or each in part.
Rule = Literal["one", "both", "many"]
RULES: dict[Rule | None, str] = {
    "one": "One positive instance makes a bag positive.",
    "both": "Positive instances count, and so does the whole bag.",
    "many": "Many instances add up to make a bag positive.",
    None: "It also learns whether one instance makes a bag positive, or many add up.",
}

COMBINED_LINES = [
    ("Two networks", "One was trained with restrained count weights, and one with held ones"),
    ("Blend", "$w$ blends theirs, and $b$ puts $s_i = 0$ where instances stand out from negative bags"),
    ("Whole bag", "Unless one instance decides, a multiple of the first network's $D$ is added to $D$"),
]
JOINT_LINES = [
    ("Joint network", "$p_{ik}$ is the softmax of an instance's scores for the labels, and of 0 for none"),
    ("Label k", r"$P = 1 - Π\,(1 - p_{ik})$, whose log-odds are blended with the label's own $D$"),
    ("Whole bag", "So is a ridge fit of the label to the mean of the bag's instances"),
    ("Painting", "An instance takes the best of its bag's labels, if it stands out from bags without it"),
]
TAUGHT_LINES = [
    ("Marks", "$w$ and $b$ are fitted to each instance's chance of being positive, given the marks"),
    ("Before them", "The untaught $D$ is added, as far as the marks bear out its painting"),
]


def description(chosen: Mapping[str, Any], rule: Rule | None) -> str:
    """What is learned and what is given, in a sentence. `rule` is None until a fit has found it."""
    rules = {
        "mimn": RULES[rule],
        "rmimn": f"A share ρ = {chosen['rho']:g} of positives, which you set, makes a bag positive.",
        "gmimn": "It also learns which shares of positives make a bag positive.",
    }
    return f"Learns a score for each instance. {rules[chosen['potential']]}"


def formula(chosen: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The score, potential and loss, each line after its title and with its TeX between dollar signs."""
    kernel, factor = chosen["kernel"], _FACTORS[chosen["normalize"]]
    score = r"$s_i = w \cdot x_i + b$"
    if kernel == "auto":
        score += r", or $w \cdot φ(x_i) + b$ if a soft RBF's feature map $φ$ does better"
    elif kernel != "linear":
        similarity = _KERNELS[kernel].replace("DEGREE", str(chosen["degree"]))
        score = rf"$s_i = w \cdot φ(x_i) + b$, with $φ$ a feature map of ${similarity}$"
    typical = "; a typical bag has $m_0$" * bool(factor)
    return [
        ("Instance score", score),
        ("Hidden labels", rf"$h_i ∈ \{{0, 1\}}$; $t = Σ\,h_i$ of the bag's $m$ instances{typical}"),
        ("Potential", _potential(chosen)),
        ("Bag score", rf"$F(±) = \max_h\,[{factor}Σ\,h_i\,s_i + ψ_±(t)]$"),
        ("Decision", "$D = F(+) - F(-)$"),
        ("Loss", _loss(chosen)),
    ]


def as_text(line: str) -> str:
    r"""A line of `formula` without its TeX.

    >>> as_text(r"the bag's $s_i = w \cdot x_i$")
    "the bag's sᵢ = w·xᵢ"
    """
    marks = re.compile("|".join(map(re.escape, _AS_TEXT)))
    return re.sub(r"\$(.*?)\$", lambda tex: marks.sub(lambda mark: _AS_TEXT[mark[0]], tex[1]), line)


def _potential(chosen: Mapping[str, Any]) -> str:
    if chosen["potential"] == "gmimn":
        return (
            f"$ψ_+(t) = c^+_k$ if $t ≥ 1$, and $ψ_-(t) = c^-_k$ if $t < m$, where $t/m$ is in bin $k$ of "
            f"{chosen['kappa']}; otherwise $-∞$"
        )
    positive, negative = ("0", "0") if chosen["cardinality"] == "held" else ("c^+", "c^-")
    least = rf"{chosen['rho']:g}\,m"
    enough, few = (f"≥ {least}", f"< {least}") if chosen["potential"] == "rmimn" else ("≥ 1", "= 0")
    return f"$ψ_+(t) = {positive}$ if $t {enough}$, and $ψ_-(t) = {negative}$ if $t {few}$; otherwise $-∞$"


def _loss(chosen: Mapping[str, Any]) -> str:
    balanced = chosen["class_weight"] == "balanced"
    cost, norm = r"v\," * balanced, "^2" if chosen["penalty"] == "l2" else "_1"
    restraint = r" $+\,μ\,\Vert c\Vert_1$" * (chosen["cardinality"] == "restrained")
    line = rf"$J = Σ\,{cost}\max(0, 1 - Y\,D)$ $+\,\Vert w\Vert{norm} / 2C${restraint}"
    line += ", where $v$ balances the classes" * balanced
    return line + ". This optimizer fits an SVM to the hidden labels, so $J$ may rise" * (
        not chosen["minimises"]
    )

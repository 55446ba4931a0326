"""The model as a few lines of plain text. Free of scikit-learn and SciPy."""

from collections.abc import Mapping
from typing import Any

from mimn_engine.markov.settings import MarkovSettings, cardinality_of, penalty_of

_DIVISORS = {"none": "", "sqrt": "√(m₀/m) ", "size": "(m₀/m) "}
_KERNELS = {
    "rbf": "exp(−γ ‖x − x′‖²)",
    "poly": "(1 + γ x·x′)^{degree}",
    "chi2": "exp(−γ Σ (x − x′)² / (x + x′))",
    "intersection": "Σ min(x, x′)",
}


def formula(settings: Mapping[str, Any]) -> str:
    """The score, potential and loss under these settings; missing ones take their defaults."""
    chosen = vars(MarkovSettings()) | dict(settings)
    potential, optimizer, kernel = chosen["potential"], chosen["optimizer"], chosen["kernel"]
    cardinality = cardinality_of(potential, optimizer, chosen["cardinality"])
    positive, negative = ("0", "0") if cardinality == "held" else ("c⁺", "c⁻")
    restraint = " + μ ‖c‖₁" if cardinality == "restrained" else ""
    if potential == "gmimn":
        rules = [f"C₊(t) = c⁺ₖ if t ≥ 1, where t/m is in bin k of {chosen['kappa']}", "C₋(t) = c⁻ₖ if t < m"]
    elif potential == "rmimn":
        rho = f"{chosen['rho']:g}"
        rules = [f"C₊(t) = {positive} if t ≥ {rho} m", f"C₋(t) = {negative} if t < {rho} m"]
    else:
        rules = [f"C₊(t) = {positive} if t ≥ 1", f"C₋(t) = {negative} if t = 0"]
    score = "sᵢ = w·xᵢ + b"
    if kernel != "linear":
        score = f"sᵢ = w·φ(xᵢ) + b,  φ(x)·φ(x′) ≈ {_KERNELS[kernel].format(**chosen)}"
    norm = "‖w‖²" if penalty_of(optimizer, chosen["penalty"]) == "l2" else "‖w‖₁"
    cost = "class weight × " if chosen["class_weight"] == "balanced" else ""
    typical = "" if chosen["normalize"] == "none" else "; a typical bag has m₀"
    return "\n".join(
        [
            f"Instance score:  {score}",
            f"Hidden labels:  hᵢ ∈ {{0, 1}},  t = Σ hᵢ of the bag's m instances{typical}",
            f"Bag score:  F(±) = max over h of  {_DIVISORS[chosen['normalize']]}Σ hᵢ sᵢ + C±(t)",
            f"Potential:  {rules[0]};  {rules[1]};  otherwise −∞",
            "Decision:  D = F(+) − F(−)",
            f"Loss:  J = Σ {cost}max(0, 1 − Y D) + {norm} / 2C{restraint}",
        ]
    )

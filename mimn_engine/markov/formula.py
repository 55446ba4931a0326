"""The model as a few lines of plain text. Free of scikit-learn and SciPy."""

from collections.abc import Mapping
from typing import Any

_DIVISORS = {"none": "", "sqrt": "√(m₀/m) ", "size": "(m₀/m) "}
_KERNELS = {
    "rbf": "exp(−γ ‖x − x′‖²)",
    "soft-rbf": "exp(−γ ‖tanh(x/2) − tanh(x′/2)‖²)",
    "poly": "(1 + γ x·x′)^{degree}",
    "chi2": "exp(−γ Σ (x − x′)² / (x + x′))",
    "intersection": "Σ min(x, x′)",
}


def formula(chosen: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The score, potential and loss under the settings in force, each line after its title."""
    potential, kernel, cardinality = chosen["potential"], chosen["kernel"], chosen["cardinality"]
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
    if kernel == "auto":
        score += ",  or w·φ(xᵢ) + b if a soft RBF's feature map φ does better"
    elif kernel != "linear":
        score = f"sᵢ = w·φ(xᵢ) + b,  φ(x)·φ(x′) ≈ {_KERNELS[kernel].format(**chosen)}"
    norm = "‖w‖²" if chosen["penalty"] == "l2" else "‖w‖₁"
    cost = "class weight × " if chosen["class_weight"] == "balanced" else ""
    typical = "" if chosen["normalize"] == "none" else "; a typical bag has m₀"
    return [
        ("Instance score", score),
        ("Hidden labels", f"hᵢ ∈ {{0, 1}},  t = Σ hᵢ of the bag's m instances{typical}"),
        ("Bag score", f"F(±) = max over h of  {_DIVISORS[chosen['normalize']]}Σ hᵢ sᵢ + C±(t)"),
        ("Potential", f"{rules[0]};  {rules[1]};  otherwise −∞"),
        ("Decision", "D = F(+) − F(−)"),
        ("Loss", f"J = Σ {cost}max(0, 1 − Y D) + {norm} / 2C{restraint}"),
    ]

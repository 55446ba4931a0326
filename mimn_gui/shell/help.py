"""The current model's formula, a glossary and the keys."""

from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QScrollArea, QTabWidget, QWidget

from mimn_engine.methods import find_method
from mimn_engine.parameters import Choice, Parameter
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.kit import theme
from mimn_gui.kit.typesetting import MathLabel
from mimn_gui.kit.widgets import column, named

_GLOSSARY = {
    "Instance": "One feature vector: a point, a pixel, a patch, or one shape of a molecule.",
    "Bag": "A set of instances. Bags have labels; their instances do not.",
    "Score": "How positive an instance looks to the model. The boundary is where the score is 0.",
    "Inferred label": "An instance's label in the best labelling of its bag. Prediction takes the "
    "best labelling for the predicted bag label, and training for the true one.",
    "Mark": "A label that you give to one instance. Some methods learn from marks as well.",
    "Potential": "The rule that says how many positive instances a positive or a negative bag may hold.",
    "MIMN": "Multiple instance Markov network: a bag is positive if it holds a positive instance.",
    "RMIMN": "Its ratio form: a bag is positive if at least a share ρ of its instances are.",
    "GMIMN": "Its general form: the share is cut into κ bins, and each bin's weight is learned.",
    "Count weights": "What a bag's total score gains for its number of positives, under each bag label.",
    "Contamination": "Positive instances in negative bags.",
    "Decision": "A bag's best total score if it is positive, less its best if it is negative.",
    "Margin": "How far a bag's true label is ahead of the other. Below 0, the bag is misclassified.",
    "Hinge loss": "What a bag's margin lacks of 1. Training lowers its sum plus a penalty on large weights.",
    "Held-out bags": "Bags kept from training. Only scores on these say how a model does on new data.",
    "AUC": "The chance that a positive bag gets a higher decision than a negative one.",
    "Instance F1": "How well the inferred labels match the true ones, from 0 to 1.",
    "Value": "Where labels are numbers: an instance's own number. A bag's is their mean, sum or maximum.",
    "R²": "1 less the squared error as a share of that of the bags' own mean. 1 is exact; 0 is no better.",
    "RMSE, MAE": "The root of the mean squared error, and the mean size of the error, in the label's unit.",
    "Spearman's ρ": "How well the predicted order of the bags matches the true one, from −1 to 1.",
    "Label set": "Several labels on one bag, such as all the birds in a recording.",
    "Ranking precision": "Of the labels ranked at or above a bag's true one, the mean share that are true.",
    "Concept": "A region where positive instances lie. One instance there decides the bag: the chilli.",
    "Distribution problem": "One in which every instance carries a little of the signal: the spice shop.",
    "Bag dissimilarity": "One number for how unlike two bags are, made from their instances' distances.",
}


def _value(parameter: Parameter, value: Any) -> str:
    return (
        parameter.titles[value] if isinstance(parameter, Choice) else "Auto" if value is None else str(value)
    )


def _keys(action: QAction) -> tuple[str, str]:
    """Some actions make sense only after their menu's title, as in Export > Main View."""
    menu = action.parent()
    path = [menu.title(), action.text()] if isinstance(menu, QMenu) else [action.text()]
    keys = (key.toString(QKeySequence.SequenceFormat.NativeText) for key in action.shortcuts())
    return " or ".join(keys), " > ".join(path).replace("&", "")


class HelpDialog(QDialog):
    def __init__(self, model: ModelChoice, actions: Iterable[QAction], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Help")
        method = find_method(model.method)
        lines = method.formula(model.settings)
        settings = [
            (each.label, f"{_value(each, model.settings[name])}. {each.help}")
            for name, each in method.parameters.items()
            if each.applies(model.settings) and not each.advanced
        ]
        keys = [_keys(action) for action in actions if action.shortcuts()]
        pages = {
            "This model": [
                (method.title, method.describe(model.settings)),
                *lines,
                *settings,
            ],
            "Glossary": list(_GLOSSARY.items()),
            "Keys": keys,
        }
        self.tabs = named(QTabWidget(), "Help topics")
        for title, entries in pages.items():
            page, text = named(QScrollArea(widgetResizable=True), title), MathLabel()
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            text.show_rows(entries)
            page.setWidget(text)
            self.tabs.addTab(page, title)
        self.setLayout(column(self.tabs, margin=10))
        self.resize(round(760 * theme.current().scale), round(460 * theme.current().scale))

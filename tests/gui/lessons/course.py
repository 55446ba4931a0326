"""What the shipped captions claim. Each function takes a lesson's scenes, and yields each one's claims."""

from collections import Counter
from itertools import product

import numpy as np

from mimn_engine.data.editing import add_bag, paint_pixels
from mimn_engine.data.words import words_in
from mimn_engine.dissimilarity.bag_map import bag_map
from mimn_engine.dissimilarity.distances import bag_distances
from mimn_gui.explore.state.distances import Measure
from mimn_gui.explore.state.pins import Pin, why_not_comparable
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.state.terrain import _surveys
from mimn_gui.lessons.shipped import shipped_lessons
from tests.gui.lessons.claims import TOLD


def any_one_decides(s):
    return np.array_equal(s.count(s.truth) > 0, s.labels)


def takes_its_best_instance(s):
    return np.array_equal(s.count(s.prediction.instance_scores > 0) > 0, s.prediction.labels)


def only_in_positive_bags(s, flags):
    return flags.any() and s.bags.spread(s.labels)[flags].mean() > 0.99


def distances(s):
    return bag_distances(Measure(s.data, s.scene.look.metric, None).scaled(np.arange(len(s.bags))))


def why(molecules, hidden, slides, means, where):
    yield {
        "A molecule folds": TOLD,
        "if any one of them fits": any_one_decides(molecules),
        "A nose can test": TOLD,
        "generated sketch, spokes join one molecule's {} shapes": molecules.bags.sizes,
    }
    yield {
        r"$Y = \max(h_1, …, h_m)$": any_one_decides(hidden),
        "The shapes that fit are in the middle": np.array_equal(
            np.hypot(*hidden.bags.instances.T) < 1, hidden.truth
        ),
        "A later lesson has the real molecules": any(
            each["common"]["source"] == "musk1" for each in shipped_lessons().values()
        ),
    }
    yield {
        "the same problem": any_one_decides(slides),
        "only tumour or normal": slides.dataset.class_names == ("normal", "tumour"),
        "generated slides, a tumour covers {}": (slides.count(slides.truth) / slides.bags.sizes)[::2],
    }
    yield {
        "A gets {}": means.accuracy,
        "B looks for single patches, and gets {}": means.panes[1].accuracy,
        "With a large tumour, averaging works": min(means.moved(tumour_share=x).accuracy for x in (0.2, 0.3))
        > 0.9,
    }
    picked = where.claimed & where.bags.spread(where.data.held_out)
    yield {
        "says where": where.f1 > 0.7,
        "held-out slides most of the patches that it picks lie on the tumours": where.data.held_out[
            where.on_show
        ].all()
        and where.truth[picked].mean() > 0.8,
        "The rest of the course": TOLD,
    }


def only_bags(few, many, learned, overlapping, drawn):
    top_right = (few.bags.instances > 0).all(axis=1)
    yield {
        "the colour of its bag": few.scene.look.colour == "bag",
        "Click other points": TOLD,
        "every orange bag hold that no blue bag does": np.array_equal(few.count(top_right) > 0, few.labels),
    }
    corner, label = (many.bags.instances > 0) @ (1, 2), many.bags.spread(many.labels)
    yield {
        "With {} bags": len(many.bags),
        "{} corners hold points from both": sum(0.3 < label[corner == k].mean() < 0.7 for k in range(4)),
        "the top right is orange alone": only_in_positive_bags(many, corner == 3),
    }
    yield {
        "infers a label for every point": learned.f1 > 0.9,
        "its colour is the inferred one": learned.scene.look.colour == "inferred",
    }
    missed, false = overlapping.truth & ~overlapping.claimed, overlapping.claimed & ~overlapping.truth
    yield {
        "missed positives and false ones": min(missed.sum(), false.sum()) > 20
        and overlapping.scene.look.colour == "errors",
        "it gets more of them wrong": overlapping.moved(spread=0.8).f1 < overlapping.f1 - 0.1,
    }
    redrawn = drawn.edited(add_bag, 1 + np.linspace((-0.3, -0.3), (0.5, 0.5), 6), 0)
    yield {
        "Your turn": TOLD,
        "draws one negative bag": drawn.scene.look.tool == "negative",
        "change its mind with a single bag": (redrawn.claimed[: len(drawn.truth)] != drawn.claimed).any(),
    }


def copying_labels(copies, truth, both, sweep):
    yield {"the labels that it would get": copies.scene.look.colour == "bag"}
    counts, size = truth.count(truth.truth)[truth.labels == 1], truth.bags.sizes.mean()
    yield {
        "{} positive point among {}": (counts.mean(), size),
        "{} of every {} copied positive labels are wrong": (size - counts.mean(), size),
    }
    copying, network = ([pane.moved(seed=seed).accuracy for seed in range(5)] for pane in both.panes)
    yield {
        "steered by the noise": both.accuracy < 0.8,
        "finds that point": both.panes[1].f1 > 0.9 and min(network) > 0.9,
        "A is right only when lucky": np.mean(copying) < 0.85 and max(copying) > 0.9,
    }
    copying, network = (np.array(list(pane.swept.values())) for pane in sweep.panes)
    yield {
        "not always wrong": copying.max() > 0.95,
        "A catches up": copying[0] < network[0] - 0.1 and (copying[-5:] >= network[-5:] - 0.05).all(),
    }


def boxes(box, concept, svms, xor):
    [first], [last] = box.at(0).model.regions(), box.model.regions()
    inside = box.count((np.abs(box.bags.instances - last.centre) <= last.radii).all(axis=1)) > 0
    yield {
        "made for Musk": TOLD,
        "grows until it holds a point of every positive training bag": (first.radii < last.radii).all()
        and inside[box.data.trained_on & (box.labels == 1)].all(),
        "positive if one of its points falls inside": np.array_equal(inside, box.prediction.labels),
    }
    [ellipse] = concept.model.regions()
    far = (((concept.bags.instances - ellipse.centre) / ellipse.radii) ** 2).sum(axis=1)
    yield {
        "near some point of every positive bag, and far from all points of the negative": np.array_equal(
            (concept.count(far < 1) > 0)[concept.on_show], concept.labels[concept.on_show]
        ),
        "The nearer a point is to it, the higher its score": (
            np.diff(concept.prediction.instance_scores[far.argsort()]) <= 1e-6
        ).all(),
    }
    witnesses, relabelled = (pane.model.beliefs().rows for pane in svms.panes)
    train = svms.data.parts["train"]
    yield {
        "one witness in each positive bag": sorted(svms.data.owner[train.rows[witnesses]])
        == list(train.bags[svms.labels[train.bags] == 1]),
        "rings more of them": len(relabelled) > 1.5 * len(witnesses),
    }
    side = np.sign(xor.bags.instances.sum(axis=1))
    found = [sorted(pane.claimed[xor.truth & (side == k)].mean() for k in (-1, 1)) for pane in xor.panes]
    yield {
        "lie in {} places": len(set(side[xor.truth])),
        "One box (A) cannot hold both without the negatives": xor.accuracy < 0.7,
        "one concept (B) finds only one": found[1][0] < 0.05 and found[1][1] > 0.9,
        "(C) and relabelled points (D) can be anywhere": all(
            found[k][0] > 0.9 and xor.panes[k].accuracy > 0.95 for k in (2, 3)
        ),
    }


def mimn(line, inference, negative, hinge, learning, beat):
    scores = line.bags.instances @ line.model.coef_ + line.model.intercept_
    yield {
        "a random line": line.settings["init"] == "random",
        r"$s_i = w \cdot x_i + b$": np.allclose(scores, line.prediction.instance_scores, atol=1e-5),
        "no better than a guess": line.frame.train.accuracy < 0.6 and line.accuracy < 0.6,
    }
    bag = inference.frame.explanation
    own, labels = bag.instance_scores, bag.labelling(1).labels
    totals = [own @ each for each in product((0, 1), repeat=len(own)) if any(each)]
    yield {
        r"the best total $Σ\,h_i s_i$": np.isclose(bag.totals[1].max(), max(totals), atol=1e-5),
        "switches on every score above zero": bag.decision > 0 and np.array_equal(labels, own > 0),
        "any flip costs something": all(
            bag.labelling(1, {i: not on}).cost > 0 for i, on in enumerate(labels)
        ),
    }
    bag = negative.frame.explanation
    yield {
        "its total is {}": bag.totals[0].max(),
        "This bag is negative, but the positive total wins": negative.labels[negative.selected] == 0
        and bag.decision > 0,
        "it is forbidden": all(bag.labelling(0, {i: True}).cost == np.inf for i in range(len(bag.scores))),
    }
    start, end = (hinge.at(step).prediction.margins(hinge.labels)[hinge.on_show] for step in (0, -1))
    balance = len(start) / 2 / np.bincount(hinge.labels[hinge.on_show])[hinge.labels[hinge.on_show]]
    paid = hinge.run.steps[0].snapshot.data_loss
    yield {
        "does not win by {} pays hinge loss": (paid + balance @ np.minimum(start, 1)) / balance.sum(),
        "Here they are": hinge.data.trained_on[hinge.on_show].all() and hinge.scene.look.details == "bags",
        "the margins grow": np.median(end) > np.median(start) + 1,
    }
    last = learning.run.steps[-1]
    sizes = [np.abs(learning.moved(C=C).prediction.instance_scores).mean() for C in (0.001, 0.1, 10)]
    yield {
        "the loss falls": learning.losses[-1] < learning.losses[0] / 5 and learning.accuracy > 0.9,
        r"a penalty $\Vert w\Vert^2 / 2C$": np.isclose(
            last.snapshot.penalty, last.squared_norm / (2 * Pin.of(learning.run).cost)
        ),
        "a small C keeps the scores small": sizes[0] < sizes[1] < sizes[2],
    }
    slope = np.hypot(*beat.model.coef_) * np.sqrt(0.5)  # dragging keeps its size
    yield {
        "after {} steps, at a loss of {}": (len(beat.losses) - 1, beat.losses[-1]),
        "Can you beat it?": not any(beat.meets_goal(beat.at(step)) for step in range(len(beat.losses))),
        "Drag the boundary": beat.meets_goal(beat.at(-1, (slope, slope, -1.2 * slope))),
    }


def optimizers(descent, svm, programs, starts):
    def height(s):
        """Of the run's end on its map, from 0 at the lowest point to 1 at the highest."""
        *_, survey = _surveys(s.run, [])
        ground, (x, y) = survey.landscape, survey.path[-1]
        return ground.heights[np.abs(ground.y - y).argmin(), np.abs(ground.x - x).argmin()]

    yield {
        "The map shows the loss": descent.scene.look.details == "landscape",
        "many small steps": len(descent.losses) > 50,
        "it reaches the valley": height(descent) < 0.1 and descent.accuracy > 0.95,
        "Click the map": TOLD,
    }
    yield {
        "From the same start": np.allclose(svm.at(0).model.coef_, descent.at(0).model.coef_),
        "stalls high on the plateau": height(svm) > 0.8,
        "no better than a guess": svm.accuracy < 0.6,
    }
    runs = [Pin.of(each.run) for each in (programs, *programs.pinned)]
    yield {
        "a few large steps": len(programs.losses) < 15 and programs.accuracy > 0.95,
        "their loss never rises": (np.diff(programs.losses) <= 1e-9).all(),
        "all {} runs": len(runs),
        "on one objective": not why_not_comparable(runs),
    }
    yield {
        "the start matters": starts.moved(init="auto").accuracy > starts.accuracy + 0.3,
        "the SVM fails (A)": starts.accuracy < 0.6,
        "it is right (B)": starts.panes[1].accuracy > 0.95,
        "A restart rescues A": starts.moved(restarts=1).accuracy > 0.95,
    }


def contamination(mixed, counts, strict, right):
    shares = mixed.count(mixed.truth) / mixed.bags.sizes
    yield {
        "as the selected one does": mixed.labels[mixed.selected] == 0 and shares[mixed.selected] > 0,
        "at least {} of its points": shares[mixed.labels == 1].min(),
    }
    held, learned = counts.panes
    yield {
        "adds a count weight to its total": np.allclose(
            learned.frame.explanation.totals[0, 0], learned.model.cardinality_weights_[0]
        ),
        "takes one positive point as proof": takes_its_best_instance(held),
        "as proof, and gets {}": held.accuracy,
        "When it learns them": learned.settings["cardinality"] == "restrained"
        and learned.model.cardinality_weights_.any(),
        "(B), it gets {}": learned.accuracy,
        "labels more points wrongly": learned.f1 < held.f1 - 0.05,
    }
    least = strict.count(strict.claimed)[strict.prediction.labels == 1].min() / strict.bags.sizes[0]
    yield {
        r"needs $Σ\,h_i ≥ ρ\,m$": least >= strict.settings["rho"],
        "At ρ = {}": strict.settings["rho"],
        "call negative points positive": (strict.claimed & ~strict.truth).sum()
        > 5 * (right.claimed & ~right.truth).sum(),
    }
    curve = right.swept
    yield {
        "At the true ratio": right.settings["rho"] == right.options["ratio"],
        "bags and points both come out right": min(right.accuracy, right.f1) > 0.95,
        "it peaks at {}": [rho for rho in curve if curve[rho] == max(curve.values())],
        "falls to either side": max(curve[min(curve)], curve[max(curve)]) < 0.9,
    }


def gmimn(guess, learned, moved, formulas):
    def crossing(s):
        negative, positive = s.model.cardinality_weights_
        ahead = positive > negative
        return ahead.argmax() / len(ahead) if ahead[ahead.argmax() :].all() else np.nan

    yield {
        "we guessed ρ = {}": guess.settings["rho"],
        "The true ratio is {}": guess.options["ratio"],
        "Drag ρ to the true ratio, and it drops": guess.moved(rho=guess.options["ratio"]).losses[-1]
        < guess.losses[-1] / 3,
    }
    yield {
        "a weight for each bin and bag label": learned.model.cardinality_weights_.shape
        == (2, learned.settings["kappa"]),
        "overtakes blue at the true ratio, {}": [crossing(learned), learned.options["ratio"]],
    }
    yield {
        "a true ratio of {}, the crossing moves there": [crossing(moved), moved.options["ratio"]],
        "watch it follow": all(abs(crossing(moved.moved(ratio=x)) - x) < 0.11 for x in (0.2, 0.55, 0.8)),
    }
    models = [formulas.moved(potential=name).scene.model for name in ("mimn", "rmimn", "gmimn")]
    lines = zip(*(model.abilities.formula(model.settings) for model in models), strict=True)
    yield {
        "are one model": TOLD,
        "only that line of the formulas changes": [each[0][0] for each in lines if len(set(each)) > 1]
        == ["Potential"],
    }


def pixels(images, points, green, ratio):
    yield {
        "{} features": images.bags.n_features,
        "red, green and blue": images.dataset.feature_names == ("red", "green", "blue"),
        "Only whole images have labels": images.scene.look.colour == "bag",
    }
    yield {
        "place in its image plays no part": points.dataset.feature_names == ("red", "green", "blue"),
        "One cloud comes from positive images alone": only_in_positive_bags(
            points, points.bags.instances[:, 1] > 0.7
        ),
    }
    stroke = np.arange(3)
    yield {
        "a large weight for green": green.model.coef_.argmax() == np.abs(green.model.coef_).argmax() == 1,
        "outlines the squares": green.f1 > 0.9,
        "it outlines that too": not green.claimed[stroke].any()
        and green.edited(paint_pixels, stroke, True).claimed[stroke].all(),
    }
    squares, negative = ratio.count(ratio.truth), ratio.labels == 0
    yield {
        "negative images hold smaller squares": 0 < squares[negative].max() < squares[~negative].min(),
        "outlines those too": ratio.claimed[ratio.truth & ratio.bags.spread(negative)].mean() > 0.9,
        "still calls their images negative": not ratio.prediction.labels[negative].any(),
    }


def digits(bags, sevens, mistake, eights):
    yield {
        "Real handwriting": bags.scene.data.source.location == "digits",
        "bags of {} digits": bags.bags.sizes,
        "Orange bags hold a {}": bags.options["digit"],
        "what a {} looks like": bags.options["digit"],
    }
    yield {
        "in these held-out bags as well": sevens.f1 > 0.85 and sevens.data.held_out[sevens.on_show].all(),
        "one for each pixel": sevens.model.coef_.shape == (64,),
    }
    tested = mistake.frame.test.confusion
    yield {
        "Its mistakes are worth a look": mistake.scene.look.colour == "errors",
        "here it is: the model misses": mistake.data.held_out[mistake.selected]
        and mistake.prediction.labels[mistake.selected] != mistake.labels[mistake.selected]
        and (mistake.truth & ~mistake.claimed)[mistake.rows].any(),
        "misses its {}": mistake.options["digit"],
        "Of the {} held-out bags only {}": (tested.sum(), tested.sum() - tested.trace()),
    }
    yield {
        "An {} is harder": eights.options["digit"],
        "is harder": eights.accuracy < sevens.accuracy,
        "lets instances add up (A) gets most bags right": eights.model.rule_ == "many"
        and eights.accuracy > 0.8,
        "many digits that are no {}": eights.options["digit"],
        "but outlines many digits": (eights.claimed & ~eights.truth)[eights.data.parts["test"].rows].sum()
        > 15,
        "does not prove that the instances are right": eights.f1 < 0.7,
        "The default (B) outlines only what stands out": eights.panes[1].f1 > eights.f1 + 0.1,
    }


def chilli_or_spices(chilli, nearest, spices, mapped, sweep):
    yield {
        "the chilli at the top right": any_one_decides(chilli)
        and chilli.bags.instances[chilli.truth].min() > 0,
        "looks for just such a point": takes_its_best_instance(chilli) and chilli.f1 > 0.9,
        "such a point gets {}": chilli.accuracy,
    }
    matrix, alike = distances(nearest), nearest.labels == nearest.labels[:, None]
    yield {
        "the matrix shows no blocks": matrix[~alike].mean() - matrix[alike].mean() < 0.3 * matrix.std(),
        "It gets only {}": nearest.accuracy,
    }
    line, curve, counting_line, counting = spices.panes
    odd = np.round(np.arctan2(*spices.bags.instances.T[::-1]) / (np.pi / 4)) % 2
    yield {
        "the classes favour alternate clusters": np.mean(odd == spices.bags.spread(spices.labels)) > 0.75,
        "Taking one point as proof": takes_its_best_instance(line) and takes_its_best_instance(curve),
        "fails with a line (A), and with a curve (B)": max(line.accuracy, curve.accuracy) < 0.85,
        "the line does better (C)": line.accuracy + 0.05 < counting_line.accuracy < counting.accuracy,
        "the curve works (D)": counting.accuracy > 0.95,
    }
    places = np.column_stack([bag_map(distances(mapped)), np.ones(len(mapped.bags))])
    sides = places @ np.linalg.lstsq(places, mapped.labels - 0.5)[0] > 0
    yield {
        "the map of the bags sorts them by class": np.mean(sides == mapped.labels) > 0.85,
        "nearest bags gets {}": mapped.accuracy,
    }
    network, near, default = (pane.swept for pane in sweep.panes)
    yield {
        "one point as proof (A)": takes_its_best_instance(sweep),
        "swap places": network[0] > near[0] + 0.1 and near[1] > network[1] + 0.1,
        "The default network (C)": sweep.panes[2].scene.model == ModelChoice.of(),
        "learns which kind of problem it has": sweep.panes[2].model.rule_ == "one"
        and counting.model.rule_ != "one",
        "never falls below {}": min(default.values()),
    }


def attention(positive, negative, marked, slides):
    def weighed(s):
        return s.prediction.attention[0, s.rows], s.prediction.own_scores[0, s.rows]

    weights, scores = weighed(positive)
    yield {
        r"decides by $Σ\,a_i s_i$": np.isclose(
            weights @ scores, positive.prediction.decision[positive.selected], atol=1e-3
        ),
        "the weight goes to the positive points": weights[positive.truth[positive.rows]].sum() > 0.7,
        "It is tempting": TOLD,
    }
    yield {
        "add up to {} in every bag": np.add.reduceat(negative.prediction.attention[0], negative.bags.starts),
        "This negative bag holds nothing to find": not negative.truth[negative.rows].any(),
    }
    (weights, scores), marker = weighed(marked), marked.bags.instances[marked.rows].sum(axis=1).argmin()
    yield {
        "Weight has no sign": marked.prediction.attention.min() >= 0,
        "negative bags hold a far-off marker": np.array_equal(
            marked.count(markers(marked)), 1 - marked.labels
        ),
        "it draws the most attention": weights[marker] > 1.5 * np.delete(weights, marker).max(),
        "Its score is against the bag": scores[marker] == scores.min() < 0,
    }
    gated, mean = (
        pane.prediction.attention[0] * slides.bags.spread(slides.bags.sizes) for pane in slides.panes
    )
    yield {
        "do not vouch for a map": TOLD,
        "hot spots on normal slides too": np.median(
            np.maximum.reduceat(gated, slides.bags.starts)[slides.labels == 0]
        )
        > 3,
        "get every held-out slide right": all(pane.accuracy == 1 for pane in slides.panes),
        "A attends to the generated tumours": gated[slides.truth].mean() > 3,
        "B weighs all patches alike": np.allclose(mean, 1),
    }


def markers(s):
    return (np.abs(s.bags.instances + 10) < 1).all(axis=1)


def assumption(train, test, stays, moves, pooling):
    def marked(s, label):
        return np.array_equal(s.count(markers(s))[s.on_show], s.labels[s.on_show] == label)

    yield {
        "only what a bag holds can make it positive": any_one_decides(train),
        "Raff and Holt": TOLD,
        "training bags, every negative one holds a marker": marked(train, 0)
        and train.data.trained_on[train.on_show].all(),
    }
    yield {
        "In the test bags the marker has moved": marked(test, 1) and test.data.held_out[test.on_show].all(),
        "The true rule has not changed": any_one_decides(test),
    }
    yield {
        "let the marker stay in the negative bags": marked(stays, 0),
        "All {} methods": len(stays.panes),
        "a held-out AUC near {}": [pane.auc for pane in stays.panes],
        "AUC near": min(pane.auc for pane in stays.panes) > 0.95,
    }
    *trapped, witness = moves.panes
    yield {
        "Now it moves": marked(moves, 1),
        "fall to an AUC near {}": [pane.auc for pane in trapped],
        "far worse than a guess": max(pane.auc for pane in trapped) < 0.2,
        "cannot express that rule": takes_its_best_instance(witness),
        "and holds": witness.auc > 0.95,
    }
    gated, best = pooling.panes
    yield {
        "The pooling decides": gated.settings | {"pooling": "max"} == best.settings,
        "falls into the trap": gated.auc < 0.2 and gated.moved(marker="stays").auc > 0.95,
        "the marker cannot outvote a positive instance": takes_its_best_instance(best),
        "B still misses some": (best.prediction.labels < best.labels)[best.on_show].any(),
        "keeps an AUC of {}": best.auc,
    }


def leak(study, validated, siblings, grouped, chosen):
    patients = grouped.dataset.groups
    yield {
        "generated study: {} patients with {} slides each": (
            len(set(patients)),
            np.bincount(patients).mean(),
        ),
        "We split the slides at random": study.dataset.groups is None
        and study.dataset.checksum() == grouped.dataset.checksum(),
        "a held-out accuracy of {}": study.accuracy,
    }
    patches = validated.bags.instances
    tumour, around = validated.truth, ~validated.truth & validated.bags.spread(validated.labels == 1)
    yield {
        "better still": validated.accuracy > study.accuracy,
        "still, at {}": validated.accuracy,
        "the separation is {}": validated.options["separation"],
        "nothing to learn": np.abs((patches[tumour].mean(0) - patches[around].mean(0)) / patches.std(0)).max()
        < 0.4,
    }
    held_out, named = siblings.data.held_out, [name.partition("-")[0] for name in siblings.dataset.bag_ids]
    is_sibling = patients[distances(siblings).argsort(axis=1)[:, 1:]] == patients[:, None]
    yield {
        "recognise patients": siblings.accuracy > grouped.accuracy + 0.2,
        "Every held-out slide has siblings in training": np.isin(
            patients[held_out], patients[~held_out]
        ).all(),
        "the same label": all(len(set(siblings.labels[patients == each])) == 1 for each in patients),
        "The {} slides nearest to this one are its patient's": is_sibling[siblings.selected].argmin(),
        "as their names show": held_out[siblings.selected] and named == [f"P{each + 1}" for each in patients],
        "a sibling for {}, where chance would give {}": (is_sibling[held_out, 0].mean(), is_sibling.mean()),
        "That is a leak": TOLD,
    }
    folds = grouped.frame.request.unseen.fold_of
    yield {
        "each patient on one side of every split": all(len(set(folds[patients == p])) == 1 for p in patients),
        "the same method scores {}": grouped.accuracy,
        "a coin toss": abs(grouped.accuracy - 0.5) < 0.1,
        "Switch Patients to see both": grouped.moved(patients="unknown").accuracy == validated.accuracy,
        "Your own files": TOLD,
    }
    later = [chosen.moved(seed=seed).accuracy for seed in range(10, 20)]
    yield {
        "A second leak": TOLD,
        "still nothing to learn": chosen.options["separation"] == 0,
        "we took the best": chosen.accuracy == max(chosen.swept.values()),
        "of {} settings, and it scores {}": (len(chosen.swept), chosen.accuracy),
        "the luck does not last": abs(np.mean(later) - 0.5) < 0.07 < chosen.accuracy - 0.6,
        "as Tune does": TOLD,
    }


def wrong_reason(inked, fooled, taught, task):
    def ink(s):
        return s.bags.instances[:, 1] > 1.4

    tumour, inks = inked.count(inked.truth), inked.count(ink(inked))
    positive = inked.labels == 1
    yield {
        "A pathologist circles": TOLD,
        "every positive one holds tumour": any_one_decides(inked),
        "on the right": inked.bags.instances[inked.truth, 0].min() > 1,
        "more ink, at the top": (inks > tumour)[positive].all(),
        "No negative bag holds either": not (tumour + inks)[~positive].any(),
    }
    clean = fooled.dataset.with_instances(~ink(fooled))
    yield {
        "right about every held-out bag": fooled.accuracy == 1,
        "it has learned the ink": fooled.claimed[ink(fooled)].mean() > 0.9,
        "paints no tumour": not fooled.claimed[fooled.truth].any(),
        "it would find nothing": not fooled.model.predict(clean.bags).any(),
    }
    marks = taught.scene.marks
    yes, no = marks.rows[marks.labels == 1], marks.rows[marks.labels == 0]
    yield {
        "Bag labels cannot tell the tumour from the ink": np.array_equal(tumour > 0, inks > 0),
        "You can": TOLD,
        "marked {} instances of tumour positive": taught.truth[yes].sum(),
        "and {} others negative": (~taught.truth[no]).sum(),
        "Here we marked": taught.model.n_marks_ == len(marks),
        "The boundary turns to the tumour": taught.f1 > 0.8 and taught.claimed[ink(taught)].mean() < 0.1,
        "the bags stay right": taught.accuracy > 0.9,
    }
    by_hand, training = task, task.data.trained_on[task.data.owner]
    for kind in (task.truth, ink(task)):
        row = np.flatnonzero(kind & training)[0]
        by_hand = by_hand.marked(row, task.truth[row])
    yield {
        "on new bags": task.dataset.checksum() != taught.dataset.checksum(),
        "Press What next?": task.scene.look.marking,
        "the cluster on the right": task.bags.instances[task.truth, 0].min() > 1,
        "A few answers mend the model": task.accuracy == 1
        and task.f1 < 0.1
        and task.answering(8).meets_goal(),
        "choose the instances yourself": by_hand.f1 > 0.6,
    }


def numbers(counts, summed, pooled, sevens):
    def suiting(target):
        fits = {kind: pooled.moved(target=target, pooling=kind).r2 for kind in ("mean", "sum", "max")}
        return max(fits, key=fits.get)

    yield {
        "A label can be a number": counts.dataset.target.is_numbers,
        "the count of a bag's positive points": np.array_equal(counts.count(counts.truth), counts.labels),
    }
    values = summed.prediction.instance_scores
    yield {
        r"predicts $Σ\,v_i$": np.allclose(
            np.add.reduceat(values, summed.bags.starts), summed.prediction.labels
        ),
        "brings out the cluster that counts": np.mean((values > 0.5) == summed.truth) > 0.95,
        "$R^2$ is {}": summed.r2,
        "predicting the mean gets {}": summed.frame.test.baseline("r2"),
    }
    yield {
        "Each point is now a bag": pooled.scene.look.view == "agreement",
        "The bags differ in size": np.ptp(pooled.bags.sizes) > 0,
        "is {}, against {} for the sum": [pane.r2 for pane in pooled.panes],
        "find the pooling that suits it": [suiting("share"), suiting("maximum")] == ["mean", "max"],
    }
    values, held_out = sevens.prediction.instance_scores, sevens.bags.spread(sevens.data.held_out)
    yield {
        "how many sevens each bag holds": np.array_equal(sevens.count(sevens.truth), sevens.labels),
        "a {} has": sevens.options["digit"],
        "a mean value of {}": values[held_out & sevens.truth].mean(),
        "any other digit {}": values[held_out & ~sevens.truth].mean(),
    }


def label_sets(heard, separate, joint, digits):
    def wrens_taken_for_owls(s):
        return np.mean(s.prediction.instance_labels[s.dataset.truth == wren + 1] == owl + 1)

    owl, wren = map(heard.dataset.class_names.index, ("owl", "wren"))
    yield {
        "its label is a set": heard.dataset.target.is_label_sets and heard.labels.sum(axis=1).max() > 1,
        "which bags have the wren": (heard.scene.look.colour, heard.scene.look.focus) == ("bag", wren),
        "The owl sings in {} of them": heard.labels[heard.labels[:, wren] == 1, owl].mean(),
    }
    yield {
        "one label at a time": len(separate.model.per_class_) == len(separate.dataset.class_names),
        "nearly all in the owl's bags": heard.bags.spread(heard.labels)[
            heard.dataset.truth == wren + 1, owl
        ].mean()
        > 0.85,
        "gives {} of them to the owl": wrens_taken_for_owls(separate),
    }
    claims = np.array(joint.prediction.class_scores) > 0
    yield {
        "starts with a label at a time": not joint.at(1).model.has_two_networks,
        "trains them jointly": joint.model.has_two_networks,
        "compete for each point": claims.sum(axis=0).max() == 1,
        "only {} of them go to the owl": wrens_taken_for_owls(joint),
    }
    yield {
        "names them all at once": len(np.unique(digits.prediction.instance_labels[digits.claimed])) == 10,
        "the instance F1 is {}": digits.f1,
        "copying the bag's labels gets {}": digits.frame.test.baseline("instance_f1"),
        "Click a label": TOLD,
    }


def musk(molecules, baselines, network, rivals, split):
    across, up = molecules.data.plane.points.T
    shares = [
        molecules.bags.spread(molecules.labels)[(up > -3) & (side * across > 0)].mean() for side in (1, -1)
    ]
    yield {
        "first posed": TOLD,
        "Of the {}, {} smell of musk": (len(molecules.bags), molecules.labels.sum()),
        "each of which has {} features": molecules.bags.n_features,
        "the classes mix": all(0.25 < share < 0.75 for share in shares),
    }
    yield {
        "in cross-validation": baselines.frame.test.n_bags == len(baselines.bags),
        "(A) gets {}": baselines.accuracy,
        "(B) gets {}": baselines.panes[1].accuracy,
    }
    yield {
        "The Markov network gets {}": network.accuracy,
        "says which shapes smell": network.claimed.any(),
        "no shape has a label": network.dataset.truth is None,
    }
    witness, kernel = rivals.panes
    yield {
        "learns from one shape of each musk": len(witness.model.beliefs().rows)
        == witness.labels[witness.data.trained_on].sum(),
        "never picks a shape": kernel.prediction.instance_scores is None,
        "Both get {}": [witness.accuracy, kernel.accuracy],
    }
    scores = [split.moved(seed=seed).accuracy for seed in range(1, 6)]
    yield {
        "holds out only {} molecules": split.frame.test.n_bags,
        "the network gets {}": split.accuracy,
        "it runs from {} to {}": (min(scores), max(scores)),
        "a lead of a few points is luck": np.ptp(split.frame.interval) > 0.2,
    }


def reviews(labelled, truth, words, meaning, top):
    yield {
        "a bag of sentences": labelled.dataset.sentences is not None,
        "Of these {} product reviews, {} are positive": (len(labelled.bags), labelled.labels.sum()),
        "not which sentences say so": labelled.scene.look.colour == "bag",
    }
    in_positive = truth.bags.spread(truth.labels) == 1
    yield {
        "had every sentence labelled": (truth.dataset.truth >= 0).all(),
        "just {} of the sentences praise": truth.truth[in_positive].mean(),
        "In negative ones, {} do": truth.truth[~in_positive].mean(),
    }
    texts = words.bags.split(words.dataset.sentences)
    n_reviews = Counter(word for sentences in texts for word in set(words_in(" ".join(sentences))))
    yield {
        "A model needs numbers": TOLD,
        "which words a sentence has": words.dataset.recipe["encoder"] == "builtin",
        "{} of the words occur in only one review": np.mean(np.array([*n_reviews.values()]) == 1),
        "the held-out AUC is {}": words.auc,
    }
    yield {
        "a pretrained encoder": meaning.scene.data.source.options.get("encoder") is None,
        "never saw these reviews": meaning.data.held_out[meaning.on_show].all(),
        "Press R": TOLD,
    }
    yield {
        "the held-out sentences": top.data.held_out[top.on_show].all(),
        "No sentence had a label in training": not top.model.n_marks_,
    }


def lab(*scenes, student="Ada Lovelace"):
    def solved(s, **controls):
        return not s.meets_goal() and s.moved(**controls).meets_goal()

    ring, stuck, mixed, spices, trap = (each.for_student(student) for each in scenes)
    yield {
        "No straight line can": ring.validated.accuracy < 0.7,
        "Find a boundary": solved(ring, kernel="rbf"),
    }
    yield {
        "This SVM is stuck": stuck.validated.accuracy < 0.8,
        "Free it": solved(stuck, restarts=5),
        "another cost leaves the same bad start": not stuck.moved(C=100).meets_goal(),
    }
    yield {
        "negative bags hold many positive points": mixed.truth[mixed.bags.spread(mixed.labels) == 0].mean()
        > 0.3,
        "Most bags come out right": mixed.validated.accuracy > 0.75,
        "the line is in the wrong place": mixed.validated.instance_f1 < 0.8,
        "Get the points right": solved(mixed, potential="rmimn", rho=0.7),
    }
    yield {
        "One concept is not enough": not spices.meets_goal(),
        "choose a method": solved(spices, method="bag-of-words"),
        "the mean fails": not spices.moved(method="mean-lda").meets_goal(),
    }
    network, fooled = trap.moved(method="mimn"), trap.moved(method="nearest-bags")
    yield {
        "now needs both concepts": scenes[-1].options["concepts"] == "both",
        "which cross-validation cannot see": fooled.meets_goal() and trap.sealed.scores(fooled.run).auc < 0.2,
        "Several methods pass": solved(trap, method="bag-of-words") and network.meets_goal(),
        "Export Hand-out": TOLD,
        "The Markov network holds": trap.sealed.scores(network.run).auc > 0.9,
    }

import pytest

from mimn_gui.explore.state.phases import Liveness, Phase


def quick_model():
    model = Liveness()
    model.end_fit(0.1, 1)
    return model


def test_a_round_goes_through_each_phase_and_takes_one_fit():
    model, seen = quick_model(), []
    for event in (
        model.join_round,
        model.begin_fit,
        model.join_round,
        model.finish_picture,
        model.leave_round,
    ):
        event()
        seen.append((model.phase, model.has_had_its_turn))
    assert seen == [
        (Phase.AWAITING_DATA, False),
        (Phase.REFITTING, True),
        (Phase.REFITTING, True),
        (Phase.PICTURED, True),
        (Phase.AT_REST, False),
    ]


def test_a_fit_that_was_asked_for_is_in_no_round():
    model = quick_model()
    model.begin_fit()
    assert model.phase is Phase.AT_REST and not model.is_in_round


def test_a_quick_model_is_refitted_once_for_each_change_when_its_data_is_there():
    model = quick_model()
    assert not model.wants_refit(is_stale=True, is_loading=False)
    model.has_new_change = True
    assert model.wants_refit(is_stale=True, is_loading=False)
    assert not model.wants_refit(is_stale=True, is_loading=True)
    assert not model.wants_refit(is_stale=False, is_loading=False)
    model.begin_fit()  # which fails, so the run stays stale
    assert not model.wants_refit(is_stale=True, is_loading=False)


@pytest.mark.parametrize(("seconds", "n_fits", "is_live"), [(0.9, 1, True), (1.5, 1, False), (1.5, 2, True)])
def test_fits_side_by_side_may_take_longer(seconds, n_fits, is_live):
    model = Liveness(has_new_change=True)
    model.end_fit(seconds, n_fits)
    assert model.wants_refit(is_stale=True, is_loading=False) == is_live


def test_a_mark_retrains_a_slow_model_but_not_a_very_slow_one():
    assert Liveness().wants_refit_for_marks_only(5)
    assert not Liveness().wants_refit_for_marks_only(60)
    assert not quick_model().wants_refit_for_marks_only(5)  # it follows marks as it does any change

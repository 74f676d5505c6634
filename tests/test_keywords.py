import pytest

from edge_mtmvis import InputError, inspect
from tests.conftest import cli


@pytest.mark.parametrize(
    ("message", "for_python"),
    [
        ("--window must be positive. Change --window.", "`window_s` must be positive. Change `window_s`."),
        ("If it is right, pass --force.", "If it is right, pass force=True."),
        ("Choose with --target adb:SERIAL.", "Choose with target='adb:SERIAL'."),
        ("Pass --subject NAME, or", "Pass subject=..., or"),
        (
            "Pass: --rate 50 --column acc=x,y,z --column label=a --acc-unit -g --gyro-unit deg/s/131",
            "Pass: Files(data, rate_hz=50, columns={'acc': 'x,y,z', 'label': 'a'}), "
            "units=Units(acc='-g', gyro='deg/s/131')",
        ),
        ("Run `edge-mtmvis train --out x` on a's '--b' or c--d", None),
    ],
)
def test_a_python_caller_is_shown_keywords(message, for_python):
    assert str(InputError(message)) == (for_python or message)


def test_the_command_names_flags_for_the_same_fault(tmp_path):
    with pytest.raises(InputError, match="`window_s` must be"):
        inspect(tmp_path, window_s=-1)
    assert "--window must be" in cli("inspect", tmp_path, "--window", "-1").stderr

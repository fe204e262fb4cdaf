import pytest

from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.names import find_people


@pytest.mark.parametrize(
    ("form", "sides", "parts", "others"),
    [
        ("{1}_{0}", "LEFT RIGHT", "SHOULDER ELBOW WRIST HIP KNEE ANKLE", "CLAVICLE HAND FOOT"),
        ("Bip01 {0} {1}", "L R", "UpperArm Forearm Hand Thigh Calf Foot", "Clavicle Toe0"),
        ("mixamorig:{0}{1}", "Left Right", "Arm ForeArm Hand UpLeg Leg Foot", "Shoulder"),
        ("{0}{1}", "l r", "humerus radius wrist femur tibia foot", "hand hipjoint"),
        ("{0}{1}", "L R", "SJC EJC WJC HJC KJC AJC", "SHO ELB ASI PSI KNE ANK"),
        ("{0}_{1}", "L R", "Shoulder Elbow Wrist Hip Knee Ankle", "Arm Thigh Shin"),
    ],
)
def test_the_joint_is_chosen_over_what_is_near_it(form, sides, parts, others):
    wanted, near = (
        [form.format(side, part) for part in some.split() for side in sides.split()]
        for some in (parts, others)
    )
    names = [*near, "Head", *wanted]
    (person,) = find_people(names, BODY_13, {})
    assert [names[index] for (index,) in person] == ["Head", *wanted]

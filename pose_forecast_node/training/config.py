"""Everything that decides a training run, read from one YAML file."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, TypeVar

from msgspec import Meta, Struct, structs, to_builtins

from pose_forecast_node._util.yaml_file import checked, read_yaml
from pose_forecast_node.errors import InputError
from pose_forecast_node.skeleton.body import BODY_13, Skeleton

PRESETS = Path(__file__).parent / "presets"

Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Step = Annotated[int, Meta(ge=1, le=50)]  # frames out in each pass of the rollout
Initialisation = Literal["paper", "uniform", "glorot", "he"]


class _Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _Shape(_Section, frozen=True, tag_field="kind"):
    history: Annotated[int, Meta(ge=3, le=100)] = 10  # frames in
    step: Step = 10


class PairShape(_Shape, frozen=True, tag="pair"):
    """The sizes of `PairNetwork`."""

    step: Step = 13
    width: Count = 32
    layers: Count = 3
    dense_width: Count = 384
    dense_blocks: Count = 3
    both_ways: bool = True  # the dense path also looks at the mirror image
    gaps: bool = True  # it is told which joints are guessed. False: the network of model format 1
    dropout: Share = 0.1


class PaperShape(_Shape, frozen=True, tag="paper"):
    """The sizes of `PaperNetwork`."""

    channels: tuple[Count, ...] = (16, 32, 64, 128, 64, 32, 16)
    dropout: Share = 0.1
    initialisation: Initialisation = "paper"
    output_gain: Positive = 1.0  # the last layer starts this many times its usual size
    scrambled: bool = True  # reads its input with the axes mixed up, as the released code does
    gaps: ClassVar[bool] = False


class Steady(_Section, frozen=True):
    """How far a step may be from straight and even, and still be carried on."""

    turn: Annotated[float, Meta(gt=0, lt=90)] = 12  # degrees in 0.4 s; a pelvis sways by about 6
    mismatch: Positive = 0.11  # metres a joint, from the mirror image of the pose a step before
    pace: Share = 0.3  # change of speed; more is someone who starts or stops


class Mix(_Section, frozen=True):
    """What a batch is made of."""

    pairs: Share = 0.05  # real pairs, at least: more if they are more of the data
    strangers: Share = 0.25  # solo clips put near each other, to learn to ignore a passer-by
    meetings: Share = 0.2  # solo clips placed face to face
    reshaped: Share = 0.55  # people given other proportions
    tracked: Share = 0.4  # people given tracker faults
    noise: Positive = 1.0  # size of their jitter and drift
    hidden: Share = 0.2  # people with hidden joints, or only just seen
    spliced: Share = 0.15  # people given someone else's arms
    damped: Share = 0.1  # people whose movements are made smaller
    mirrored: Share = 0.5
    size_spread: Share = 0.16
    stunts: Positive = 0.4  # weight of windows in which the torso is far from upright
    fast: Positive = 3.0  # weight of windows in which someone moves at over 1.5 m/s
    walks: Annotated[float, Meta(ge=0)] = 0.0  # weight of steady walks and runs that are carried on
    steady: Steady = Steady()
    curves: Share = 0.0  # those walks that are bent into an arc, without which it ignores a turn
    speeds: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (
        0.68,
        0.78,
        0.86,
        0.93,
        1.0,
        1.07,
        1.15,
        1.24,
        1.35,
    )


AS_RECORDED = Mix(
    strangers=0,
    meetings=0,
    reshaped=0,
    tracked=0,
    hidden=0,
    spliced=0,
    damped=0,
    mirrored=0,
    size_spread=0,
    stunts=1,
    fast=1,
    speeds=(1.0,),
)


class Schedule(_Section, frozen=True):
    """How long to train, and at what rates."""

    steps: Count = 13_000
    batch: Count = 384  # pairs of people
    rate: Positive = 3e-3
    muon_rate: Annotated[float, Meta(ge=0)] = 3e-3  # for the large matrices; 0 leaves them to Adam
    weight_decay: Share = 0.2
    # Without a final rate: warm up, hold, then fall linearly to zero. With one: drop to it at 75%.
    final_rate: Positive | None = None
    # Share of the steps that train the dense path alone, which is several times cheaper.
    sketch_share: Annotated[float, Meta(ge=0, lt=1)] = 0.6
    relative: Share = 0.0  # each person's error is divided by their radius to this power
    loss_frames: Annotated[int, Meta(ge=1, le=25)] = 25
    clip_norm: Positive | None = 1.0


class TrainConfig(_Section, frozen=True):
    """One training run of a forecaster."""

    seed: Annotated[int, Meta(ge=0)] = 0
    skeleton: Skeleton = BODY_13
    network: PairShape | PaperShape = PairShape()
    mix: Mix = Mix()
    schedule: Schedule = Schedule()
    validation: Annotated[float, Meta(gt=0, le=0.5)] = 0.08  # share of subjects or takes held out
    # By a file's name without its suffix: how often its frames are drawn. 0 holds it out whole.
    sets: dict[str, Annotated[float, Meta(ge=0, le=1000)]] = {}
    margin: Annotated[float, Meta(ge=1, le=10)] = 1.0  # widens radii, for trackers not in the data
    bvh_fps: Positive | None = None  # for BVH files that state a wrong frame time
    bvh_joints: dict[str, str] = {}  # our joint's name: the BVH joint's, where we cannot guess it


class LifterConfig(_Section, frozen=True):
    """The network from 2D keypoints to bone directions."""

    seed: Annotated[int, Meta(ge=0)] = 0
    width: Count = 448
    first_kernel: Count = 13  # frames
    blocks: tuple[tuple[Count, ...], ...] = (
        (1, 1),
        (1, 1),
        (1, 1),
    )  # kernels of each residual block
    cycle: Annotated[float, Meta(ge=0)] = 0.06  # weights beside the reconstruction loss
    consistency: Annotated[float, Meta(ge=0)] = 0.1
    schedule: Schedule = Schedule(steps=4000, batch=1024, weight_decay=0.05)


class EncoderConfig(_Section, frozen=True):
    """The network from a normalised pose to its embedding."""

    seed: Annotated[int, Meta(ge=0)] = 0
    width: Count = 128
    blocks: Count = 2
    schedule: Schedule = Schedule(steps=3000, batch=32, weight_decay=0.05)


C = TypeVar("C", TrainConfig, LifterConfig, EncoderConfig)


def load_config(
    name: str, kind: type[C], *, steps: int | None = None, seed: int | None = None
) -> C:
    """`name` is a preset or a YAML file."""
    folder = PRESETS / _PRESET_FOLDERS[kind]
    presets = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    path = presets.get(name, Path(name))
    if not path.is_file():
        raise InputError(
            f"There is no config '{name}'. Give a file, or one of {', '.join(presets)}."
        )
    values = read_yaml(path)
    if isinstance(values, dict):
        defaults = to_builtins(kind())
        for section in ("network", "schedule"):
            if isinstance(values.get(section), dict):
                start = {"kind": "pair"} if section == "network" else defaults[section]
                words = {k: v.lower() for k, v in values[section].items() if isinstance(v, str)}
                values[section] = start | values[section] | words
    config = checked(values, kind, path)
    schedule = structs.replace(config.schedule, steps=steps or config.schedule.steps)
    return structs.replace(config, schedule=schedule, seed=config.seed if seed is None else seed)


_PRESET_FOLDERS = {TrainConfig: "forecaster", LifterConfig: "lifter", EncoderConfig: "encoder"}

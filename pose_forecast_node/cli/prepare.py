"""Fetch and build all that the nodes need, so that they start quickly and with no network."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import add_model_options, add_params_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--source", default="", help="as for the launch file, such as realsense")
    add_params_options(parser)
    add_model_options(parser)


def run(arguments: Namespace) -> None:
    import platformdirs

    from pose_forecast_node.camera.settings import CameraSettings
    from pose_forecast_node.cli.launch_plan import CAMERA, PACKAGE, Arguments, make_plan
    from pose_forecast_node.cli.params_file import ParamsFile
    from pose_forecast_node.pipeline import Pipeline
    from pose_forecast_node.recordings.sequences import load_extractor
    from pose_forecast_node.settings import Settings, parse_settings

    names = ("source", "params_file", "namespace", "model", "backend")
    texts = {name: str(getattr(arguments, name) or "") for name in names}
    if arguments.params_file:
        file = ParamsFile(Path(arguments.params_file))
        texts["namespace"] = file.choose_namespace(arguments.namespace)
        camera_only = set(CameraSettings.__struct_fields__) - set(Settings.__struct_fields__)
        if not arguments.source and camera_only & file.values(texts["namespace"], CAMERA).keys():
            texts["source"] = "realsense"
    plan = make_plan(Arguments.parse(texts))
    # Whatever a node fetches or builds, it does so while it makes these objects.
    for node in plan.nodes:
        values = node.values(plan.namespace)
        if node.executable == CAMERA:
            from pose_forecast_node.camera.networks import load_detector

            camera = parse_settings(values, CameraSettings())
            backend = load_detector(camera.pose_model, camera.backend).backend
        else:
            pipeline = Pipeline(parse_settings(values, Settings()))
            load_extractor(pipeline.settings, pipeline.forecaster.skeleton)
            backend = pipeline.forecaster.backend
        print(f"{node.name} is ready, on the backend {backend}.")
    print(f"What is fetched or built is kept in {platformdirs.user_cache_path(PACKAGE)}.")

"""One description for both pip and colcon."""

from glob import glob

from setuptools import find_packages, setup

NAME = "pose_forecast_node"
# These abort on import when some cores are offline, as in a Jetson's lower power modes.
ABORTS_ON_ARM = ",".join(f"!=1.{minor}.*" for minor in range(19, 27))
# Third-party builds of ROS 2 Jazzy, for a machine with no ROS. Never install them over a real one.
ROS_WHEELS = [
    "ros-jazzy-rclpy[fastrtps]==7.1.6",
    *(
        f"ros-jazzy-{name}-msgs"
        for name in ("std", "sensor", "geometry", "visualization", "diagnostic", "trajectory")
    ),
    "ros-jazzy-std-srvs",
]
# What the tests need beside those to generate the trackers' message types.
ROS_GENERATOR_WHEELS = [
    f"ros-jazzy-{name}"
    for name in (
        "rosidl-default-generators",
        "rosidl-core-generators",
        "ament-package",
        "ament-cmake",
        "ament-cmake-include-directories",
        "ament-cmake-ros",
        "ament-cmake-gmock",
        "ament-cmake-gtest",
        "ament-cmake-pytest",
        "python-cmake-module",
    )
]

setup(
    name=NAME,
    version="0.2.0",
    description="One-second forecasts of the people around a robot, from tracked skeletons.",
    license="Apache-2.0",
    python_requires=">=3.10",  # Humble's, since rclpy is built for one Python
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: [
            "py.typed",
            "weights/*",
            "evaluation/report/templates/*",
            "viz/templates/*",
            "training/presets/*/*",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        # `ros2 run` and `ros2 launch` look here. Entry points go to bin/, for pip's users.
        (f"lib/{NAME}", glob("scripts/pose*")),
    ],
    install_requires=[
        "c3d>=0.6",
        "joblib>=1.3",
        "lz4>=3.1",
        "mcap>=1.1",
        "msgspec>=0.19",
        "numpy>=1.21.6",
        "onnxruntime>=1.16",
        f"onnxruntime{ABORTS_ON_ARM}; platform_machine == 'aarch64'",
        "platformdirs>=2.5",
        "rosbags>=0.11.11,<0.12",
        "ruamel.yaml>=0.17.16",
        "scipy>=1.8",
        "tqdm>=4.57",
        "trimesh>=4.6",
        "trimesh<5; python_version < '3.11'",  # 5 fails on import with Humble's NumPy 1.21
        "yourdfpy>=0.0.57",
        "zstandard>=0.20",
    ],
    extras_require={
        "train": ["torch>=2.9", "onnx>=1.16"],
        "camera": [
            "av>=14.1",
            "onnx>=1.16",
            "opencv-python-headless>=4.5",
            "pyrealsense2>=2.56.5",
            "safetensors>=0.4",
            "tflite>=2.10",
        ],
        "plots": ["matplotlib>=3.7", "pillow", "jinja2>=3"],
        "ros-wheels": ROS_WHEELS,
        "ros-wheels-test": ROS_GENERATOR_WHEELS,
        "dev": [
            "ai-edge-litert",
            "colcon-bash",
            "colcon-core",
            "colcon-library-path",
            "colcon-ros",
            "cuda-bindings",
            "example-robot-data",
            "hypothesis",
            "import-linter",
            "mypy",
            "playwright",
            "pytest",
            "ruff",
            "setuptools>=77.0.3,<80",
            "tensorrt-rtx; platform_machine == 'x86_64'",
            "types-tqdm",
        ],
    },
    # colcon runs under the system's Python, and would tie the commands to it.
    options={"build_scripts": {"executable": "/usr/bin/env python3"}},
    entry_points={
        "console_scripts": [
            f"pose-forecast = {NAME}.cli.main:main",
            f"{NAME} = {NAME}.ros.main:main",
            f"pose_forecast_camera = {NAME}.ros.main:camera",
        ]
    },
)

# Every parameter, at its default. Copy this file, and pass it as params_file:= or --params-file.
/**:
  ros__parameters:
    # Topic of skeletons. Its type is found from its publisher.
    input_topic: "skeletons"
    # Joint order of a PointCloud2 or PoseArray: a layout's name or a YAML file.
    layout: "model"
    # Joints reported with less confidence count as unseen.
    min_confidence: 0.2
    # Frame to forecast in. It must stand still. Empty: odom, or else the root of TF.
    fixed_frame: ""
    # auto: check which way is up against the people. z: trust the fixed frame's z axis.
    up: "auto"
    # Seconds for which a hidden person is still forecast.
    max_hidden: 0.75
    # Model file. Empty: the shipped model.
    model: ""
    # auto, tensorrt or cpu.
    backend: "auto"
    # Share of joints that must end up within their radius.
    coverage: 0.99
    # Learn from this site while running: keep radii calibrated, correct forecasts.
    learn: true
    # Where the node keeps what it learned between runs. Empty: nowhere.
    learning_file: ""
    # Folder with an encoder or lifter of your own. Empty: the shipped ones.
    features_model: ""
    # Folder with a recording, or a folder of takes, for each task to recognise.
    tasks: ""
    # Metres by which poses may differ from a task's and still match.
    task_tolerance: 0.08
    # Image width over height, to take features from ROS4HRI's Skeleton2D. 0: off.
    keypoints_2d_aspect: 0.0
    # A COCO-17 ONNX model to find people in images with. Empty: BlazePose.
    pose_model: ""
    # Seconds ahead that obstacles and separation look.
    horizon: 0.6
    # The mobile robot's frame, around which its costmap is cleared.
    base_frame: "base_link"
    # TF frames with radii, such as 'tool0:0.1, elbow:0.15'. Empty: no separation.
    robot: ""
    # Metres that must stay between the robot and a person.
    protective_distance: 0.2
    # Seconds that the robot needs to stop. A nearer breach gives scale 0.
    stopping_time: 0.3
    # Seconds without a forecast before diagnostics report an error.
    input_timeout: 0.5
    # Configure and activate at once. False: wait for a lifecycle manager.
    autostart: true

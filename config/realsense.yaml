# A RealSense, opened directly. Every parameter of the camera node, at its default.
/**:
  ros__parameters:
    # Serial number of the RealSense. Empty: the only one.
    serial: ""
    # Image width in pixels.
    width: 640
    # Image height in pixels.
    height: 480
    # Frames a second.
    fps: 30
    # A RealSense recording to play in place of a camera.
    recording: ""
    # Start of the names of the camera's TF frames.
    camera_name: "camera"
    # A driver's colour images, or auto to find them. Empty: open a RealSense directly.
    color_topic: ""
    # With color_topic: its depth. Empty: the depth beside it.
    depth_topic: ""
    # With color_topic: its CameraInfo. Empty: camera_info beside it.
    camera_info_topic: ""
    # What finds people in images: ssd, detr or a COCO-17 ONNX file. Empty: chosen by speed.
    pose_model: ""
    # auto, tensorrt or cpu.
    backend: "auto"
    # Publish the image, with skeletons and forecasts drawn.
    overlay: false

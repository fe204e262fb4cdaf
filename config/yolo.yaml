# yolo_ros, with a pose model and use_3d:=True.
/**:
  ros__parameters:
    input_topic: /yolo/detections_3d

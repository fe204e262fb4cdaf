# ROS4HRI (REP 155). The joints come from each body's TF frames.
/**:
  ros__parameters:
    input_topic: /humans/bodies/tracked

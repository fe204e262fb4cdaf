# Stereolabs ZED, with body tracking on, in BODY_18, BODY_34 or BODY_38.
/**:
  ros__parameters:
    input_topic: /zed/zed_node/body_trk/skeletons

# The realsense-ros driver, started with align_depth.enable:=true. For another RGB-D camera, change the topics.
/**:
  ros__parameters:
    color_topic: /camera/camera/color/image_raw
    depth_topic: /camera/camera/aligned_depth_to_color/image_raw

# The realsense-ros driver. Its aligned depth is used if there is any; otherwise we align its depth.
/**:
  ros__parameters:
    color_topic: /camera/camera/color/image_raw

# Any RGB-D driver, such as the Azure Kinect's or Gazebo's. With several cameras, name one's colour topic.
/**:
  ros__parameters:
    color_topic: auto

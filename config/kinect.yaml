# Azure Kinect, with body tracking on. Raise the driver's fps from 5 to 15 or 30.
/**:
  ros__parameters:
    input_topic: /body_tracking_data

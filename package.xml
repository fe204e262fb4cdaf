<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>pose_forecast_node</name>
  <version>0.2.0</version>
  <description>One-second forecasts of the people around a robot, from tracked skeletons.</description>
  <maintainer email="maintainers@pose-forecast-node.example">The pose_forecast_node maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>bond</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- If moveit_msgs is installed, collision objects are published too. -->
  <!-- control_msgs and ur_msgs are needed only by the parameters that name such a driver. -->

  <!-- `replay` writes MCAP, which Humble's `ros2 bag` reads only with this plugin. -->
  <exec_depend>rosbag2_storage_mcap</exec_depend>
  <!-- For the RealSense SDK. -->
  <exec_depend>libusb-1.0</exec_depend>
  <!-- rosdep lacks several of the libraries in setup.py, so pip puts them in a virtual environment. -->
  <exec_depend>python3-venv</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

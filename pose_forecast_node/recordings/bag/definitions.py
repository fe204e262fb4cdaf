"""Field lists of other packages' messages: to write bags, and to read those that carry none."""

_ZED = {
    "Keypoint2Di": "uint32[2] kp",
    "Keypoint2Df": "float32[2] kp",
    "Keypoint3D": "float32[3] kp",
    "BoundingBox2Di": "Keypoint2Di[4] corners",
    "BoundingBox2Df": "Keypoint2Df[4] corners",
    "BoundingBox3D": "Keypoint3D[8] corners",
    "Skeleton2D": "Keypoint2Df[70] keypoints",
    "Skeleton3D": "Keypoint3D[70] keypoints",
    "Object": (
        "string label; int16 label_id; string sublabel; float32 confidence; float32[3] position;"
        "float32[6] position_covariance; float32[3] velocity; bool tracking_available;"
        "int8 tracking_state; int8 action_state; BoundingBox2Di bounding_box_2d;"
        "BoundingBox3D bounding_box_3d; float32[3] dimensions_3d; bool skeleton_available;"
        "int8 body_format; BoundingBox2Df head_bounding_box_2d; BoundingBox3D head_bounding_box_3d;"
        "float32[3] head_position; Skeleton2D skeleton_2d; Skeleton3D skeleton_3d"
    ),
    "ObjectsStamped": "std_msgs/Header header; Object[] objects",
}
_YOLO = {
    "Point2D": "float64 x; float64 y",
    "Vector2": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; Vector2 size",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size; string frame_id",
    "Mask": "int32 height; int32 width; Point2D[] data",
    "KeyPoint2D": "int32 id; Point2D point; float64 score",
    "KeyPoint2DArray": "KeyPoint2D[] data",
    "KeyPoint3D": "int32 id; geometry_msgs/Point point; float64 score",
    "KeyPoint3DArray": "KeyPoint3D[] data; string frame_id",
    "Detection": (
        "int32 class_id; string class_name; float64 score; string id; BoundingBox2D bbox;"
        "BoundingBox3D bbox3d; Mask mask; KeyPoint2DArray keypoints; KeyPoint3DArray keypoints3d"
    ),
    "DetectionArray": "std_msgs/Header header; Detection[] detections",
}
_PACKAGES = {
    "zed_msgs": _ZED,
    "zed_interfaces": _ZED,
    "yolo_msgs": _YOLO,
    "object_recognition_msgs": {"ObjectType": "string key; string db"},
    "moveit_msgs": {
        "CollisionObject": (
            "std_msgs/Header header; geometry_msgs/Pose pose; string id;"
            "object_recognition_msgs/ObjectType type; shape_msgs/SolidPrimitive[] primitives;"
            "geometry_msgs/Pose[] primitive_poses; shape_msgs/Mesh[] meshes;"
            "geometry_msgs/Pose[] mesh_poses; shape_msgs/Plane[] planes;"
            "geometry_msgs/Pose[] plane_poses; string[] subframe_names;"
            "geometry_msgs/Pose[] subframe_poses; byte operation"
        ),
        "PlanningSceneComponents": "uint32 components",
    },
    "control_msgs": {
        "SpeedScalingFactor": "float64 factor",
        "JointJog": (
            "std_msgs/Header header; string[] joint_names; float64[] displacements;"
            "float64[] velocities; float64 duration"
        ),
    },
    "hri_msgs": {
        "IdsList": "std_msgs/Header header; string[] ids",
        "NormalizedPointOfInterest2D": "float32 x; float32 y; float32 c",
        "Skeleton2D": "std_msgs/Header header; NormalizedPointOfInterest2D[18] skeleton",
    },
}
# What differed in the ZED's SDK 3.6 to 3.8, and in ROS 2 before Humble.
_OLDER_PACKAGES = {
    "zed_interfaces": {
        "Skeleton2D": "Keypoint2Df[34] keypoints",
        "Skeleton3D": "Keypoint3D[34] keypoints",
    },
    "visualization_msgs": {
        "Marker": (
            "std_msgs/Header header; string ns; int32 id; int32 type; int32 action;"
            "geometry_msgs/Pose pose; geometry_msgs/Vector3 scale; std_msgs/ColorRGBA color;"
            "builtin_interfaces/Duration lifetime; bool frame_locked; geometry_msgs/Point[] points;"
            "std_msgs/ColorRGBA[] colors; string text; string mesh_resource;"
            "bool mesh_use_embedded_materials"
        )
    },
}

DEFINITIONS, OLDER_DEFINITIONS = (
    {
        f"{package}/msg/{name}": "\n".join(field.strip() for field in fields.split(";")) + "\n"
        for package, messages in packages.items()
        for name, fields in messages.items()
    }
    for packages in (_PACKAGES, _OLDER_PACKAGES)
)

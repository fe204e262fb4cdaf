import sys

from pose_forecast_node.cli.main import main

sys.exit(main())

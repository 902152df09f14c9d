import sys

from portclust.cli.main import main

if __name__ == "__main__":
    sys.exit(main())

import sys

from rgraph._cli import main

sys.exit(main())

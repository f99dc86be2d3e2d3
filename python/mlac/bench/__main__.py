import sys

from mlac.bench._command import main

sys.exit(main())

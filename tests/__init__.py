import os

# Not an address at all, so that no test, benchmark or subprocess can download anything from outside.
os.environ["MIMN_MIRROR"] = "offline"

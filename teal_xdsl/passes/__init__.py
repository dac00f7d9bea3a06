"""The passes, one to a file. `pipelines.py` names their order."""

"""The context engine. Start at `ContextEngine.prepare`, in `engine.py`."""

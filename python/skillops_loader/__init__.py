"""What the loader asks of Python: what a module needs, and what a skill class says about itself."""

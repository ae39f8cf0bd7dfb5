"""What validate/run.py is made of."""

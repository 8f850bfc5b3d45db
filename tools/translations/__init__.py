"""Keep the catalogues in step with the English: `python run.py translations`."""

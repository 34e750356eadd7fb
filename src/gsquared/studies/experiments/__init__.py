"""One module for each study. `studies/catalogue.py` names them."""

"""`bo init`: a new campaign, from a template or from a table of earlier results."""

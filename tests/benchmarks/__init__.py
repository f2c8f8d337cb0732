"""Measurements that take too long, or vary too much, to be tests. `make bench` runs them."""

#!/bin/sh
# Put your own code here. This one sums a Morse potential over the twelve neighbours in a hexagonal crystal.
LC_ALL=C awk '
  function morse(r) { return 0.34 * ((1 - exp(-1.36 * (r - 2.7)))^2 - 1) }
  { value[$1] = $2 }
  END {
    a = value["spacing"]; c = a * value["ratio"]
    printf "energy=%.6f\n", 3 * morse(a) + 3 * morse(sqrt(a^2 / 3 + c^2 / 4))
  }
' "$1"

"""The sizes below which numbers count as zero or as equal, each with its reason."""

# The rounding of one operation in double precision, doubled to cover a product and its sum.
EPSILON = 2.0**-51
# A probability below this is a zero that a few hundred operations have left rounding on.
ZERO_MASS = 1e-14
# Numbers that different routes computed from the same data agree to this share of their size.
SAME = 1e-9
# An end is sharp if a model comes this close to it. Results are printed to six decimals.
SHARP_WITHIN = 1e-6

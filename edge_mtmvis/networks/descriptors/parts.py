"""The parts of one stream's descriptors in definition 2."""

BANDS = 8
COSINES = 4
"""How many of each axis's slowest cosine coefficients are kept as they are."""
PARTS = {
    "mean": 3,
    "levels": 4,
    "root_mean": 3,
    "root_levels": 4,
    "absolute_mean": 3,
    "log_spread": 1,
    "log_inverse_spreads": 3,
    "spread_shares": 3,
    "skew": 3,
    "deviation": 3,
    "covariance": 9,
    "covariance_size": 1,
    "bands": 3 * BANDS,
    "cosines": 3 * COSINES,
}
"""The number of values in each part, in their order. docs/network.md says what they are."""
WIDTH = sum(PARTS.values())

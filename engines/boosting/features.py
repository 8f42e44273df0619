"""Which features a node may split on."""

from ..trees.intrinsics import mix, shift
from .growth import Growth
from .structs import UInt8s, routine

_BY_TREE, _BY_LEVEL, _BY_NODE = -2, -3, -4
_DRAWN, _COMPATIBLE = 1, 2


@routine
def _draw(allowed: UInt8s, features: int, available: int, wanted: int, key: int) -> None:
    """Keep exactly `wanted` of the `available` allowed features, each equally likely."""
    if wanted < available:
        for feature in range(features):
            kept = allowed[feature] & ((mix(key, feature) & 0xFFFFFFFF) * available >> 32 < wanted)
            available -= allowed[feature]
            wanted -= kept
            allowed[feature] = kept


@routine
def choose_features(growth: Growth, index: int, level: int, allowed: UInt8s) -> None:
    """Sample by tree, level and node, then keep what may share a branch with the splits above the node."""
    features, key = growth.features, growth.tree_key
    for feature in range(features):
        allowed[feature] = _DRAWN
    _draw(allowed, features, features, growth.tree_features, mix(key, _BY_TREE))
    _draw(allowed, features, growth.tree_features, growth.level_features, mix(mix(key, _BY_LEVEL), level))
    _draw(
        allowed, features, growth.level_features, growth.node_features, mix(growth.nodes[index].key, _BY_NODE)
    )
    if growth.group_count == 0 or index == 0:
        return
    for group in range(growth.group_count):
        members = shift(growth.groups, group * features)
        above, holds_path = index, True
        while above != 0:
            above = growth.nodes[above].parent
            holds_path &= members[growth.nodes[above].feature] != 0
        if holds_path:
            for feature in range(features):
                allowed[feature] |= _COMPATIBLE * members[feature]
    # A feature in no group may still follow itself.
    allowed[growth.nodes[growth.nodes[index].parent].feature] |= _COMPATIBLE
    for feature in range(features):
        allowed[feature] = allowed[feature] == _DRAWN | _COMPATIBLE
